"""Reading and writing users' tables, pictures and arrays."""
