"""Keeping a space's vectors and their index up to date, on workers."""
