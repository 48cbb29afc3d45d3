"""A node's life in the core's words: launched, joined, unhealthy, ended and work lost."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from coroner.model.access import Access
from coroner.model.base import Record
from coroner.model.causes import Cause, Fate
from coroner.model.facts import Fact, Lookup
from coroner.model.findings import Evidence
from coroner.model.instance_facts import Shutdown, Snapshot
from coroner.model.settings import Waits
from coroner.model.verdicts import JobHit

STATE_REASON = "StateReason"


class LifeEvent(Record, frozen=True, kw_only=True):
    """Something that a platform said of a node. One of this base class only shows in the timeline."""

    at: float = 0
    text: str | None = None
    """Its line in the timeline, if it has one."""
    evidence: tuple[Evidence, ...] = ()
    rule: str | None = None
    """The id of the rule that words it as a verdict, with `particulars` filled in."""
    particulars: Mapping[str, str | None] = {}
    output: str | None = None
    """What a failed step printed, and then the report of its failure, where only the platform has that."""
    in_bootstrap: bool = False
    """It shows that the node had not joined."""


class Launched(LifeEvent, frozen=True, kw_only=True):
    join_deadline: float | None = None
    """Seconds after which the platform would have given up on the node, and said so. None if joins are not heard."""


class Joined(LifeEvent, frozen=True, kw_only=True):
    """It came into service, or back into it."""


class NotJoined(LifeEvent, frozen=True, kw_only=True):
    """Its platform did not have it in service at this time."""


class Rebooted(LifeEvent, frozen=True, kw_only=True):
    """It came back from a reboot, which clears its hardware faults."""


class Unhealthy(LifeEvent, frozen=True, kw_only=True):
    """Something is wrong with it. With no rule, that only makes it a suspect."""

    counts_after_death: float = 1
    """For how many seconds. A platform says much the same of any node that has gone."""


class Intent(Enum):
    """Why a life was ended."""

    INTERRUPTED = auto()  # AWS took it
    EXPIRED = auto()  # its time was up, unless it was scaled down anyway
    MAINTENANCE = auto()  # somebody ended it with maintenance at hand
    REQUESTED = auto()  # the platform was asked to end it
    SCALE_DOWN = auto()  # it was idle, unless other facts say that it was not well
    REPLACED = auto()  # the platform gave up on it
    API_CALL = auto()  # a call to EC2, which says who and not why
    PENDING = auto()  # the platform ended it, and the reason may yet arrive
    VANISHED = auto()  # the platform found it gone
    FAILED = auto()  # it ended itself, and an `Unhealthy` says why


class Ended(LifeEvent, frozen=True, kw_only=True):
    """The life is over. Every intent up to API_CALL needs a rule."""

    intent: Intent
    by: str | None = None


def on_purpose(rule: str) -> tuple[Ended, ...]:
    """For a platform that ends a node as a routine, and does not claim that it was idle."""
    return Ended(intent=Intent.SCALE_DOWN, rule=rule), Ended(intent=Intent.REQUESTED, rule=rule)


class WorkLost(LifeEvent, frozen=True, kw_only=True):
    job_id: str
    fate: Fate


@dataclass(frozen=True, kw_only=True)
class LifeFacts:
    """One life as EC2 shows it, for a platform to add to."""

    instance_id: str
    facts: Sequence[Fact]
    """Those filed under the instance in this life, oldest first."""
    lookup: Lookup
    snapshot: Snapshot | None
    """All its snapshots in one, with what the later ones had lost."""
    launched_at: float | None
    died_at: float | None
    """When it began to stop or shut down."""
    gone_at: float | None
    """When that was complete."""
    moments: Collection[float] = ()
    """The times that published cases rest on, which a platform that cannot read everything must read around."""

    @property
    def tags(self) -> Mapping[str, str]:
        return self.snapshot.tags if self.snapshot else {}

    @property
    def shutdown(self) -> Shutdown | None:
        return self.snapshot.shutdown if self.snapshot else None

    @property
    def state_reason(self) -> tuple[Evidence, ...]:
        text = self.snapshot and (self.snapshot.reason_message or self.snapshot.reason_code)
        return (Evidence(origin=STATE_REASON, text=text),) if text else ()


class Question(NamedTuple):
    """Something that only a platform's API can tell of a life."""

    due: Callable[[Waits], float | None]
    ask: Callable[[Sequence[LifeFacts], Access], Iterable[Fact]]
    """Asks for many lives at once. Whatever comes of it, each gets a fact that moves `due`."""


class NodeReport(Record, frozen=True, kw_only=True):
    """What a platform knows of one life."""

    events: Sequence[LifeEvent] = ()
    name: str | None = None
    address: str | None = None
    tags: Mapping[str, str] = {}
    """Clues to its fleet, where EC2 may give none."""
    outside_ec2: bool = False
    """The account's EC2 does not know it: it has no tags, no events and no console."""
    question: Question | None = None
    first_aid: Callable[[Cause], str] | None = None
    """Gives the command that drains it."""
    advice: Mapping[str, str] = {}
    """By the id of one of the core's rules, what to add to its remedy on this platform."""
    log_group: str | None = None
    find_log_group: Callable[[Callable[[str], list[str]]], str | None] | None = None
    """For a node that no log line ties to a group: picks its group, given a way to list those with a prefix."""
    stream_prefix: str | None = None
    """What the names of the node's own streams in that group begin with."""
    other_prefixes: tuple[str, ...] = ()
    """Those of its streams that do not bear on its bootstrap."""
    step_names: Mapping[str, str] = {}
    """By some words in a step of the bootstrap, the name that users know it by."""
    logs_follow: bool = False
    """The platform's logs will speak of its death, so a verdict waits for them."""
    reason_follows: bool = False
    """The platform will say why it was ended, but only once it has gone."""
    join_unheard: bool = False
    """Nothing will tell whether it joined, so its console is read once for an error that kept it out."""
    in_doubt: bool = False
    """It may be no node of this account's, so nothing is said of it unless EC2 knows it."""
    jobs_at: Callable[[float], list[JobHit]] | None = None
    """The work that had started on it by a time, with what became of it."""
    jobs_failed: Callable[[float, float | None], list[JobHit]] | None = None
    """The work that ended on it with an error between two times."""
