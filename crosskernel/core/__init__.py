"""The library under everything else: contracts, checks, statistics, records, file formats."""
