"""Hitherto's records behind other libraries' interfaces. A framework is loaded only by its own module."""
