"""Reading natural language without a model: words, and dates in questions."""
