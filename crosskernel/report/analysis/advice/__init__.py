"""Which backend to write in, from the rows of one run or sweep."""
