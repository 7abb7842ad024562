"""Entities: what names mean, and how callers say so."""
