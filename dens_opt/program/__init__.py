"""The finite problem as plain arrays. Nothing here knows of densities or solvers."""
