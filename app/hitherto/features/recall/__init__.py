"""Choosing the claims that answer a request."""
