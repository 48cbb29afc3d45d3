"""What came of trying to launch, whichever source told of it."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from coroner.model.base import Record
from coroner.model.causes import Cause
from coroner.model.events import LaunchRequest
from coroner.model.facts import Id, Lookup
from coroner.model.findings import Evidence, Finding
from coroner.model.settings import Waits
from coroner.model.verdicts import Node

CAPACITY = (Cause.INSUFFICIENT_CAPACITY, Cause.SPOT_PRICE, Cause.CAPACITY_RESERVATION)
"""The causes that another pool may not have."""
_PARTICULARS = re.compile(r"(?<!\S)(?=\S*\d)\S+ ?")  # the words that hold a digit


class LaunchError(Record, frozen=True, kw_only=True, omit_defaults=True):
    code: Id | None = None
    message: str
    evidence: Evidence
    rule: Id | None = None
    """Its platform's, for when no rule knows its code or its wording."""
    pools: int = 1
    """For how many pools' errors it stands, which differ only in their types, zones and ids."""

    @property
    def kind(self) -> tuple[str, str]:
        """What it shares with the same error of another pool or call."""
        return self.code or "", _PARTICULARS.sub("", self.message)


class Pool(NamedTuple):
    """What a launch was for."""

    name: str
    queue: str | None = None


class ShownTags(Record, frozen=True, kw_only=True, omit_defaults=True):
    """What is known of the tags that a launch's instances would have had."""

    request: tuple[tuple[Id, Id], ...] = ()
    """Those of the request that `watch` asks about."""
    complete: bool = False
    """No launch template or service adds any."""
    pool: tuple[tuple[Id, Id], ...] = ()
    """Those that all the instances of its pool have, the fleet's first."""


class HoldReason(Enum):
    """Why a failure is not published at once."""

    NONE = auto()
    FALLBACK = auto()  # the caller may be about to try another pool
    LINES_MISSING = auto()  # the lines that explain it may be on their way
    UNFINISHED = auto()  # the run may still be retrying

    def duration(self, waits: Waits) -> float:
        return {
            HoldReason.NONE: 0,
            HoldReason.FALLBACK: waits.log_lag / 3,
            HoldReason.LINES_MISSING: waits.log_lag,
            HoldReason.UNFINISHED: waits.launch_quiet,
        }[self]


class Retry(Enum):
    """Who tries again."""

    GIVEN_UP = auto()  # the nodes have failed, and their jobs wait for others
    SAME_NODES = auto()  # the platform launches the same nodes again until they have instances
    CALLER = auto()


@dataclass(frozen=True, kw_only=True)
class LaunchFailure:
    """Nodes or instances that one run or call left without, for one set of errors.

    A platform that knows more of its own launches overrides the methods.
    """

    at: float
    pool: Pool
    retry: Retry
    hold: HoldReason = HoldReason.NONE
    fleet: str | None = None
    queue: str | None = None
    """Where the pool does not say."""
    nodes: tuple[Node, ...] = ()
    missing: int = 0
    errors: tuple[LaunchError, ...] = ()
    recorded_code: str | None = None
    """What the launcher made of it, which counts only when EC2's errors are not known."""
    conclusion: Evidence | None = None
    """The line that gave the nodes up."""
    requests: tuple[LaunchRequest, ...] = ()
    job_ids: tuple[str, ...] = ()
    traits: frozenset[str] = frozenset()
    """For a caller that launches unrelated things: the images, templates and types that a retry would share."""
    tags: ShownTags = ShownTags()  # noqa: RUF009 (it is frozen)

    def own_rule(self, error: LaunchError | None) -> str | None:
        """The platform's rule for one of the errors, or for a failure that has none."""
        return None

    def doubts_recorded_code(self) -> bool:
        return False

    def remarks(self, finding: Finding, lookup: Lookup, *, still_failing: bool) -> list[str]:
        """Sentences for the remedy: what the platform made of it, and what it does next."""
        return []

    def jobs_waiting_for(self, node: Node, lookup: Lookup) -> list[str]:
        """The ids of the jobs, for a failure whose own lines name none."""
        return []


@dataclass(frozen=True, kw_only=True)
class LaunchSuccess:
    at: float
    pool: Pool
    label: str
    """The pool in a user's words."""
    fleet: str | None = None
    nodes: frozenset[str] = frozenset()
    whole: bool = True
    """False when the same run left other nodes of the pool without."""
    traits: frozenset[str] = frozenset()


LaunchOutcome = LaunchFailure | LaunchSuccess
