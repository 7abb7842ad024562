"""Requests, responses and actions as they travel. Server and client share these."""
