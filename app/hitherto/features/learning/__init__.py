"""Learning from use: outcomes, pins, accesses, the brief and the consolidation report."""
