"""Loading many observations at once."""
