"""What the backends share: finding a GPU, host devices, and the transfer paths."""
