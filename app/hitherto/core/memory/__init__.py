"""What every feature builds on: items, states, views of a branch, and writes."""
