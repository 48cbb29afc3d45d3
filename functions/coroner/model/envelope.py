"""What every EventBridge event has."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Self, TypeVar

import msgspec

from coroner.model.access import Ask
from coroner.model.base import Record
from coroner.model.identifiers import INSTANCE_ID
from coroner.model.identity import Identify

T = TypeVar("T")

MISSHAPEN = (ValueError, LookupError, TypeError, AttributeError, OverflowError)
"""What reading JSON of another shape than was expected may raise."""

InstanceId = Annotated[str, msgspec.Meta(pattern=f"^{INSTANCE_ID.pattern}$")]


class _Wire(Record, frozen=True, kw_only=True):
    source: str
    detail_type: str
    time: Annotated[datetime, msgspec.Meta(tz=True)]
    resources: tuple[str, ...] = ()
    detail: dict[str, Any]


@dataclass(frozen=True)
class Envelope:
    source: str
    detail_type: str
    at: float
    resources: tuple[str, ...]
    detail: dict[str, Any]
    identify: Identify
    """Asks every platform, for an event that may be of any fleet."""
    watched_keys: Collection[str] = ()
    """The keys of the tags that `watch` asks about."""
    ask: Ask | None = None
    """For what the event leaves out, by its source's `actions`."""

    @classmethod
    def decode(cls, body: str, identify: Identify, watched_keys: Collection[str] = (), ask: Ask | None = None) -> Self:
        wire = msgspec.json.decode(body, type=_Wire)
        return cls(
            wire.source,
            wire.detail_type,
            wire.time.timestamp(),
            wire.resources,
            wire.detail,
            identify,
            watched_keys,
            ask,
        )

    def read(self, kind: type[T]) -> T:
        """The detail as a struct. Raises a ValueError that names the field at fault."""
        return msgspec.convert(self.detail, kind)
