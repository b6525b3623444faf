"""One problem on the ranks that torchrun starts. Rank 0 runs the command, and the others serve it.

Only `launch` may be imported where torch may be absent.
"""
