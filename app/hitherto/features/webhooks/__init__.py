"""Webhooks, and the job that delivers their events."""
