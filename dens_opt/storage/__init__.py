"""Densities as files, in the format of docs/saving.md."""
