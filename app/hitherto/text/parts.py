"""Cutting a long text."""

_BREAKS = ("\n\n", "\n", ". ", "。", " ")


def part_end(text: str, start: int, size: int) -> int:
    """Where a part of at most `size` characters ends: at a paragraph or a sentence if its second half has one."""
    if len(text) <= start + size:
        return len(text)
    breaks = (text.rfind(mark, start + size // 2, start + size) for mark in _BREAKS)
    return next((at + 1 for at in breaks if at > 0), start + size)
