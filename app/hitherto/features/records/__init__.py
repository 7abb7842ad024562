"""The plain form of memory: an id, text, a vector and metadata, where the newest write wins."""
