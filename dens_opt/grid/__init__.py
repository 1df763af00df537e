"""Densities on a grid: what terms are written against, and how the grid is made finer."""
