"""Several models on the same samples, and paired tests between them."""
