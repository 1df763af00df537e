"""The families of functions in which a density is sought."""
