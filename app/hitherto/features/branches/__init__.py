"""Forking, comparing, merging, reverting and reclaiming."""
