"""Outer searches over a basis, each a loop round the same inner solve."""
