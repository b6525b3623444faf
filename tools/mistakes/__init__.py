"""The same six mistakes in each programming model, and what catches them."""
