"""From records to findings. Nothing here draws or lays out."""
