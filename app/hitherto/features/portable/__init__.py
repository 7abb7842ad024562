"""A space as files: MEMORY.md, archives and flat claims."""
