"""The one job runner, and the receipts that report on it."""
