"""Guessing which claims a newer one outdates. Recall reads the guesses; see recall/outdated.py."""
