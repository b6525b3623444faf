"""A folder for each programming model, whose `BACKEND` describes it."""
