"""Creating, inspecting and configuring spaces, and their change feed."""
