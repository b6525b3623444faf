"""What an implementation launches its kernels through."""
