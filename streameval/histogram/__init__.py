"""The table of scores that every evaluator of scores keeps, in bounded memory."""
