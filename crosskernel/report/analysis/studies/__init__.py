"""What a sweep or a search found: curves, crossovers and break-even points."""
