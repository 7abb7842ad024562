"""What agents talk to. It reaches memory through a client, or a function that the server hands it."""
