"""Reading: periods and slices turned into evaluators, rows of figures and a status."""
