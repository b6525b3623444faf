"""Data larger than the device: chunks pass through two buffers, while what fits stays."""

from .call import StreamedCall
from .layout import Layout, choose_layout

__all__ = ["Layout", "StreamedCall", "choose_layout"]
