"""The rules that turn a slot's claims into a timeline. Pure: no I/O and no clock."""
