"""What a platform's events, lines and answers say of an instance, and how they become the events of its life."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from math import inf

from msgspec.structs import replace

from coroner.model.base import digest
from coroner.model.facts import Id, Series, only
from coroner.model.findings import Evidence
from coroner.model.instance_facts import InstanceFact
from coroner.model.lifecycle import Joined, Launched, LifeEvent, LifeFacts, NotJoined, Unhealthy
from coroner.model.settings import Waits

_LONGEST_QUOTE = 1000
_TRIES = 3


class Urgency(StrEnum):
    ALARM = "alarm"
    LAUNCH = "launch"
    ROUTINE = "routine"


class Statement(InstanceFact, frozen=True, kw_only=True, tag="statement"):
    """A `Speaker` knows what its `kind` means."""

    platform: Id
    kind: Id
    evidence: Evidence
    urgency: Urgency = Urgency.ROUTINE
    detail: str | None = None
    """A phrase for the verdict's message."""
    names: tuple[tuple[Id, Id], ...] = ()
    """What it gives of the node's names and fleet."""
    needs_snapshot = False

    def is_urgent(self) -> bool:
        return self.urgency == Urgency.ALARM

    def patience(self, waits: Waits) -> float:
        return {Urgency.ALARM: 0, Urgency.LAUNCH: waits.first_read}.get(self.urgency, inf)

    def series(self) -> Series | None:
        return Series(digest(self.platform, self.kind), quiet=True) if self.urgency == Urgency.ALARM else None


class Checked(InstanceFact, frozen=True, kw_only=True, tag="checked"):
    """A platform was asked whether the node is in service. `joined` is None if that could not be told."""

    joined: bool | None = None
    evidence: Evidence | None = None

    def series(self) -> Series:
        return Series(digest("checked", self.joined), kept=_TRIES, last_minutes=_TRIES)


@dataclass(frozen=True)
class Speaker:
    """A platform's kinds of statement, each with the events that it stands for. Kinds are a stored format."""

    platform: str
    meanings: Mapping[str, Sequence[LifeEvent]]

    def says(
        self,
        at: float,
        instance_id: str,
        kind: str,
        evidence: Evidence,
        detail: str | None = None,
        names: Mapping[str, str | None] | None = None,
    ) -> Statement:
        events = self.meanings[kind]
        urgency = Urgency.LAUNCH if any(isinstance(each, Launched) for each in events) else Urgency.ROUTINE
        return Statement(
            at=at,
            instance_id=instance_id,
            platform=self.platform,
            kind=kind,
            evidence=replace(evidence, text=evidence.text[:_LONGEST_QUOTE]),
            urgency=Urgency.ALARM if any(isinstance(each, Unhealthy | NotJoined) for each in events) else urgency,
            detail=detail and detail[:_LONGEST_QUOTE],
            names=tuple((key, value) for key, value in (names or {}).items() if value),
        )

    def said(self, life: LifeFacts) -> list[Statement]:
        return [each for each in only(Statement, life.facts) if each.platform == self.platform]

    def events(self, statements: Iterable[Statement]) -> Iterator[LifeEvent]:
        """The first of a statement's events shows in the timeline, in its own words or else in the platform's."""
        for each in statements:
            for place, meaning in enumerate(self.meanings.get(each.kind, ())):
                yield replace(
                    meaning,
                    at=each.at,
                    text=None if place else meaning.text or each.evidence.text,
                    evidence=(each.evidence,),
                    particulars={"detail": each.detail},
                )


def names_in(statements: Iterable[Statement]) -> dict[str, str]:
    return {key: value for each in statements for key, value in each.names}


def checked_events(life: LifeFacts) -> Iterator[LifeEvent]:
    checks = only(Checked, life.facts)
    for each in [each for each in checks if each.joined is False][-1:]:
        yield NotJoined(at=each.at, evidence=(each.evidence,) if each.evidence else ())
    for each in [each for each in checks if each.joined][:1]:
        yield Joined(at=each.at, text="Found in service", evidence=(each.evidence,) if each.evidence else ())


def next_join_check(life: LifeFacts, waits: Waits) -> float | None:
    """For a running node not known to have joined: before it counts as late, often while that is news, then seldom."""
    if life.launched_at is None or life.died_at is not None:
        return None
    if not (checks := only(Checked, life.facts)):
        return life.launched_at + waits.first_read
    if any(each.joined for each in checks) or (len(checks) >= _TRIES and all(each.joined is None for each in checks)):
        return None
    late, last = life.launched_at + waits.stuck_after, checks[-1].at
    return max(late, last + (waits.suspect_retry if last < late + waits.stuck_after else waits.slow_retry))
