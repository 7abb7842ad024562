"""The API process: which operation answers each action, and the HTTP edge."""
