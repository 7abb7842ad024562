"""What Hitherto does, a package for each part. pyproject.toml says which may use which."""
