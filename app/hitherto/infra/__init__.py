"""The outside: PostgreSQL, Redis, model endpoints, logs and metrics. It knows nothing of memory."""
