"""What every record shares: kebab-case JSON, open enums, times and digests."""

import hashlib
from datetime import UTC, datetime
from enum import StrEnum
from typing import Annotated, Self

import msgspec

DAY = 86400
LAST_TIME = 253_402_128_000
"""Just short of the year 10000, past which a time cannot be written."""

Timestamp = Annotated[str, msgspec.Meta(pattern=r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$")]
"""A time as users see it. Inside Coroner a time is a float of epoch seconds."""


class Record(msgspec.Struct, frozen=True, rename="kebab"):
    """An immutable value. Reading one ignores fields that a later release added."""


class OpenEnum(StrEnum):
    """An enum that also accepts values that a later release added."""

    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        if not isinstance(value, str):
            return None
        member = str.__new__(cls, value)
        member._name_ = member._value_ = value
        return member


def iso(at: float) -> Timestamp:
    return datetime.fromtimestamp(round(at, 3), UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def epoch(text: str) -> float:
    """Read an ISO 8601 time. One without a zone is UTC."""
    moment = datetime.fromisoformat(text)
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def digest(*parts: object) -> str:
    """A short hash of JSON-like values that is equal on every machine."""
    return hashlib.sha256(msgspec.json.encode(parts, order="deterministic")).hexdigest()[:16]


def epoch_of(value: str | float | datetime) -> float:
    """Read a time as services and their clients give one: ISO 8601, or epoch seconds or milliseconds."""
    if isinstance(value, datetime):
        return value.timestamp()
    at = epoch(value) if isinstance(value, str) else value / 1000 if value > LAST_TIME / 10 else value
    if not 0 < at < LAST_TIME / 10:
        raise ValueError(f"{value} is not a time")
    return at
