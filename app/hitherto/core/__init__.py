"""What every feature builds on: who calls, what is stored, how it is written, and jobs."""
