"""Every way in for evidence and claims: at once, as a job, or as an upload."""
