"""The values in Slurm's cells. Each reader gives None for "not set", and raises ValueError for anything else."""

import re
from datetime import datetime, tzinfo
from functools import lru_cache

LAST_TIME = 2**32 - 3
"""Slurm keeps the two values above this for "not set" and "infinite"."""

_UNSET = frozenset({"", "unknown", "none", "n/a", "(null)", "invalid", "none assigned"})
_DURATION = re.compile(r"(?:(\d{1,9})-)?(?:(\d{1,9}):)?(\d{1,9}):(\d\d(?:\.\d+)?)")
_SIZE = re.compile(r"(\d{1,20}(?:\.\d+)?)([KMGTP]?)[cn?]?", re.IGNORECASE)
_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d{3}")  # a spreadsheet's 2.048; Slurm prints two decimals
_EXIT = re.compile(r"(-?\d{1,10})(?::(\d{1,3}))?")
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d")
_BARE_TIME = re.compile(r"\d{4}[-/]\d\d[-/]\d\d[T ][\d:.,]+")
_UNITS: dict[str, int] = {unit: 1024**power for power, unit in enumerate(["", "K", "M", "G", "T", "P"])}


class Lossy(ValueError):
    """A sound cell that no longer holds its value."""


def is_unset(cell: str) -> bool:
    return cell.lower() in _UNSET


def lacks_zone(cell: str) -> bool:
    return _BARE_TIME.fullmatch(cell) is not None


def moment(cell: str, zone: tzinfo | None, not_before: float | None = None) -> float | None:
    """The cell as epoch seconds. `not_before` picks between the two times that read the same when clocks go back."""
    if cell.isdecimal():
        return int(cell) if 0 < int(cell) <= LAST_TIME else None
    cell = cell.replace("/", "-")
    if not _ISO_TIME.match(cell) or cell[-2] == ":":
        if re.search(r"\d[:/ -]\w", cell):
            raise Lossy("is in a format that does not tell the date for sure; unset SLURM_TIME_FORMAT")
        raise ValueError(cell)
    parsed = datetime.fromisoformat(cell)
    if parsed.year <= 1970:
        return None
    if parsed.tzinfo is None:
        parsed = parsed.replace(tzinfo=zone)
    at = parsed.timestamp()
    if not_before and at < not_before:
        at = max(at, parsed.replace(fold=1).timestamp())
    return at if at <= LAST_TIME else None


@lru_cache(maxsize=4096)
def duration(cell: str) -> float:
    if not (found := _DURATION.fullmatch(cell)):
        raise ValueError(cell)
    days, hours, minutes = (int(part or 0) for part in found.groups()[:3])
    return ((days * 24 + hours) * 60 + minutes) * 60 + float(found[4])


@lru_cache(maxsize=4096)
def size(cell: str, unit: str = "") -> int:
    """The cell as bytes, or as a count: Slurm writes 1,024 nodes as `1K` too."""
    if not (found := _SIZE.fullmatch(cell)) or _THOUSANDS.fullmatch(cell):
        raise ValueError(cell)
    return round(float(found[1]) * _UNITS[found[2].upper() or unit])


@lru_cache(maxsize=4096)
def exit_code(cell: str) -> tuple[int, int | None]:
    """The status, and the signal if there was one."""
    if not (found := _EXIT.fullmatch(cell)):
        raise ValueError(cell)
    signal = int(found[2] or 0)
    return int(found[1]), signal if 0 < signal < 125 else None  # 125 is Slurm's mark for out of memory


def tres(cell: str) -> dict[str, str]:
    """The trackable resources in `cpu=4,mem=8G,node=1`, by name. An entry that was cut is left out."""
    entries = (entry.partition("=") for entry in cell.split(",") if not entry.endswith("+"))
    return {name: count for name, _, count in entries if count}
