"""Where pickles from version 0.1 look for the function that opens them."""
