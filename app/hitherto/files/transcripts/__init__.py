"""What was said, in the transcripts and exports of other programs. `reader.py` chooses the format."""
