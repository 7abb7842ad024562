"""Reading and writing users' files. Nothing here needs a server."""
