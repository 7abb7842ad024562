"""Writing, correcting, reading and explaining claims and their evidence."""
