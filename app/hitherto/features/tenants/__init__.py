"""Tenants, keys and who may call."""
