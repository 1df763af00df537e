"""From terms to a checked density: discretize, solve, check, refine."""
