"""Removing content for good, down to the disk, and proving it."""
