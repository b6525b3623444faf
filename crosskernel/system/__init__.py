"""What any part may ask of the machine: memory, threads, files and modules."""
