"""Running implementations in processes of their own."""
