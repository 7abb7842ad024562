"""A private PostgreSQL, Valkey and worker, for running with nothing else installed."""
