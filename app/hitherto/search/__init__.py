"""Finding items by their words and by their meaning."""
