"""Running Triton's interpreter where there is no GPU."""

import triton


def skip_autotuning() -> None:
    """`triton.autotune` times with the GPU's driver. Without one, its first configuration runs."""
    triton.runtime.Autotuner._bench = lambda *arguments, **options: [0.0] * 3
    triton.runtime.Autotuner.check_disk_cache = lambda tuner, key, configs, search: search()
