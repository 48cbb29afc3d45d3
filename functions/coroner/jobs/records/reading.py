"""What every job parser is given, and how it reports errors."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import tzinfo

from coroner.text.hosts import HostNames

Lines = Iterator[tuple[int, str]]
"""Lines with their numbers."""


class Unreadable(ValueError):
    """The input as a whole cannot be read. The message says what to do about it."""


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    bad_row: Callable[[int, str], None]
    """Called with a line's number and its fault. Reading goes on unless it raises."""
    note: Callable[[str], None]
    """Called, perhaps many times with the same text, when sound input holds less than it might."""
    zone: tzinfo | None = None
    """For times that name none. None is the local zone."""
    zone_unknown: bool = False
    """Nobody said that the local zone is the right one."""
    columns: str | None = None
    """What sacct's `--format` was, for output with no header."""
    cputime_in_seconds: bool = False
    shortcut: Callable[[Lines], Lines] | None = None
    """Sees Accelerator's lines after the first job, and passes on only those that it does not deal with itself."""
    hosts: HostNames = field(default_factory=HostNames)


def excerpt(text: str) -> str:
    text = " ".join(text[:1000].split())
    return repr(text if len(text) <= 60 else text[:57] + "...")
