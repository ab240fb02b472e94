"""Alert rules, the evidence for them, and their states."""
