"""Numbers and times in sentences."""

from coroner.model.base import iso


def counted(number: int, noun: str) -> str:
    """Such as `1 node` or `2,000 nodes`."""
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def minute(at: float) -> str:
    return f"{iso(at)[:16].replace('T', ' ')} UTC"
