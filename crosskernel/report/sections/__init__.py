"""What a report says, a module per section. `compose` puts them in order."""
