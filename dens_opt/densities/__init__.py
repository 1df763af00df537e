"""Finished densities: evaluating, drawing from, comparing and saving them."""
