"""What a platform may use of a deployment."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from coroner.model.facts import Fact, Lookup
from coroner.model.instance_facts import Snapshot
from coroner.model.logs import LogLine
from coroner.model.settings import Settings


class Ask(Protocol):
    """Calls one of a platform's `actions`. The reply is empty if there is no such thing, and None on failure."""

    def __call__(self, action: str, /, **request: object) -> dict[str, Any] | None: ...


@dataclass(frozen=True, kw_only=True)
class Access:
    settings: Settings
    now: Callable[[], float]
    redact: Callable[[str], str]
    lookup: Lookup
    file: Callable[[Iterable[Fact]], object]
    describe: Callable[[Sequence[str]], list[Snapshot]]
    in_states: Callable[[Sequence[str], dict[str, str]], Iterable[Snapshot]]
    tail: Callable[[str, str, float], list[LogLine]]
    ask: Ask
