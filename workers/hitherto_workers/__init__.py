"""The Celery worker. What a job does is in `hitherto`; this only gives it a process to run in."""
