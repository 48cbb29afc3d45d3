"""Splits an instance's facts into lives, one for each launch time. Order and repeats make no difference."""

import dataclasses
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from math import inf
from typing import TypeVar

import msgspec

from coroner.model.base import iso
from coroner.model.causes import Cause, Confidence, Fate
from coroner.model.facts import Fact, Lookup, only
from coroner.model.identity import Clues, Identity
from coroner.model.instance_facts import (
    DEAD,
    DYING,
    STOPPING_OR_STOPPED,
    HardwareLine,
    Read,
    Refusal,
    SavedRead,
    Snapshot,
    Source,
    StateChange,
    StatusChange,
)
from coroner.model.lifecycle import (
    Ended,
    Intent,
    Joined,
    Launched,
    LifeEvent,
    LifeFacts,
    NodeReport,
    NotJoined,
    Rebooted,
    Unhealthy,
    WorkLost,
)
from coroner.model.registry import Registry
from coroner.model.sequences import distinct
from coroner.model.subjects import Subject
from coroner.model.verdicts import JobHit

E = TypeVar("E", bound=LifeEvent)

_SHUT_OUT = (Cause.SCHEDULER_DAEMON, Cause.HEAD_NODE_UNREACHABLE)
_MOST_FAILURES = 7
_OFTEN = 10
_ROUNDING = 1  # EC2's times are in whole seconds


@dataclass(frozen=True, kw_only=True)
class Life(LifeFacts):
    """One life, with all that its platforms say of it."""

    restarted_at: float | None
    stopped: bool
    """It can be started again, which overwrites its console."""
    statuses: tuple[StatusChange, ...]
    reads: tuple[Read, ...]
    failed_reads: tuple[Read, ...]
    """Those since the last one that did not fail."""
    node: NodeReport
    identity: Identity

    def events(self, kind: type[E]) -> list[E]:
        return [event for event in self.node.events if isinstance(event, kind)]

    def ended(self, *intents: Intent) -> list[Ended]:
        return [event for event in self.events(Ended) if event.intent in intents]

    @property
    def lone_log(self) -> SavedRead | None:
        """A saved log of it, if no death or alarm gives its failure a time."""
        return (
            None
            if self.died_at or self.unhealthy or self.hardware_lines
            else next(iter(only(SavedRead, self.reads)), None)
        )

    @property
    def case_id(self) -> str:
        if self.launched_at is None:
            return self.lone_log.case_id if self.lone_log else self.instance_id
        return case_id_of(self.instance_id, self.launched_at)

    @property
    def is_often_read(self) -> bool:
        """Whether it is in service, and has been read many times. A bootstrap or a death ends its own reads."""
        return self.died_at is None and not self.awaited and len(self.reads) >= _OFTEN

    @property
    def name(self) -> str | None:
        return self.node.name or next(iter(distinct(read.name for read in only(SavedRead, self.reads))), None)

    @cached_property
    def launch(self) -> Launched | None:
        """Its platform's launch of it, if that was seen."""
        return next(iter(self.events(Launched)), None)

    @property
    def started_at(self) -> float | None:
        return self.launched_at or (self.launch.at if self.launch else None)

    @cached_property
    def joined_at(self) -> float | None:
        return next((event.at for event in self.events(Joined) if event.at <= (self.died_at or inf)), None)

    @cached_property
    def rebooted_at(self) -> float:
        """Zero if it never was."""
        return max((event.at for event in self.events(Rebooted)), default=0)

    @property
    def ended_at(self) -> float:
        """When it was gone, or else when it began to go. Zero while it lives."""
        return self.gone_at or self.died_at or 0

    @cached_property
    def unhealthy(self) -> list[Unhealthy]:
        """What its platforms said was wrong with it, less what only followed from its death."""
        return [each for each in self.events(Unhealthy) if each.at <= (self.died_at or inf) + each.counts_after_death]

    @cached_property
    def hardware_lines(self) -> list[HardwareLine]:
        """Those since its last reboot."""
        return [line for line in only(HardwareLine, self.facts) if line.at > (self.rebooted_at or -inf)]

    @property
    def impairment(self) -> StatusChange | None:
        return self.statuses[-1] if self.statuses and self.statuses[-1].failing else None

    @cached_property
    def awaited(self) -> bool:
        """Whether it was seen to launch or found not to have joined, and has not been seen to join."""
        if self.events(NotJoined):
            return self.joined_at is None
        if not (self.launch and self.launch.join_deadline) or self.joined_at is not None:
            return False
        if any(event.in_bootstrap for event in self.node.events):
            return True
        # The news that it joined may have been lost. Had it not, its platform would have given up on it and said so.
        outlived = self.died_at is not None and self.died_at - self.launch.at > self.launch.join_deadline
        readings = [read.reading for read in self.reads if read.reading]
        booted = any(each.booted and (each.passed or not each.finding) for each in readings)
        shut_out = any(each.finding and not each.passed and each.finding.cause in _SHUT_OUT for each in readings)
        return not outlived and (shut_out or not booted)

    @property
    def work_lost(self) -> list[WorkLost]:
        """The jobs that lost this life, and not a later launch of its name."""
        if not (self.died_at and (losses := self.events(WorkLost))):
            return []
        hit = {job.id for job in self.jobs_at(self.died_at) if job.fate != Fate.RUNNING}
        return [loss for loss in losses if loss.job_id in hit]

    def jobs_at(self, at: float) -> list[JobHit]:
        """The jobs that held it at the time, with what became of them."""
        if self.node.jobs_at:
            return self.node.jobs_at(at)
        return list({loss.job_id: JobHit(id=loss.job_id, fate=loss.fate) for loss in self.events(WorkLost)}.values())

    def moment(self, now: float) -> float:
        """A time that lies in this life, and in no other."""
        return self.launched_at or (now if self.died_at is None else self.died_at - _ROUNDING)

    def reads_of(self, source: Source, since: float = -inf) -> list[Read]:
        return [read for read in self.reads if read.source == source and read.at >= since]


def case_id_of(instance_id: str, launched_at: float) -> str:
    return f"{instance_id}-{iso(launched_at)[:19].replace('-', '').replace(':', '')}Z"


def lives_of(
    instance_id: str,
    lookup: Lookup,
    registry: Registry,
    *,
    start: float = 0,
    moments: Collection[float] = (),
) -> list[Life]:
    """The instance's lives, oldest first, from the one launched at `start`.

    `moments` are the times that published cases rest on.
    """
    lookup = cache(lookup)  # several platforms may ask the same
    subject, since = Subject.INSTANCE.of(instance_id), start - _ROUNDING if start else None
    found = lookup(subject, since=since)
    launches = launches_in(found, start)
    if found.cut and len(launches) > 1:  # the oldest is incomplete
        start, launches = launches[1], launches[1:]
    launches = sorted({*launches, start}) if start else launches
    spans = list(zip([None, *launches], [*launches, None], strict=True))[bool(start) :]

    def lives_in(facts: Sequence[Fact]) -> list[Life]:
        owned: dict[float | None, list[Fact]] = {}
        for _, fact in sorted({(fact.at, msgspec.json.encode(fact)): fact for fact in facts}.items()):
            owned.setdefault(_owner(fact, launches), []).append(fact)
        if launches and not start and not any(map(_is_death, owned.get(None, []))):
            owned[launches[0]] = owned.pop(None, []) + owned[launches[0]]
        return [
            _life(instance_id, launch, next_launch, owned[launch], lookup, registry, moments)
            for launch, next_launch in spans
            if launch in owned
        ]

    lives = lives_in(found)
    if not found.thinned:
        return lives
    # What a series began with after a start or a reboot, and ended with before it, may have been left out.
    parts = [(life.launched_at, life.restarted_at) for life in lives if len(launches) > 1]
    for life in lives:
        if life.rebooted_at:
            parts += [(life.launched_at, life.rebooted_at), (life.rebooted_at, life.restarted_at)]
    more = [fact for begin, end in parts for fact in lookup(subject, since=begin, until=end) if fact.series()]
    return lives_in([*found, *more]) if more else lives


def launches_in(facts: Sequence[Fact], since: float = 0) -> list[float]:
    return sorted({snapshot.launched_at for snapshot in only(Snapshot, facts) if snapshot.launched_at >= since})


def _is_death(fact: Fact) -> bool:
    return isinstance(fact, StateChange | Snapshot) and fact.state in DYING | DEAD


def _owner(fact: Fact, launches: Sequence[float]) -> float | None:
    if isinstance(fact, Snapshot):
        return fact.launched_at
    if isinstance(fact, Read) and fact.life_at is not None:
        return max((launch for launch in launches if launch <= fact.life_at), default=None)
    # A stop in the second of a start came before it; any other fact of that second came after.
    stopping = isinstance(fact, StateChange) and fact.state in STOPPING_OR_STOPPED
    at = fact.at - _ROUNDING / 2 if stopping else fact.at + _ROUNDING
    return max((launch for launch in launches if launch <= at), default=None)


def _life(
    instance_id: str,
    launched_at: float | None,
    restarted_at: float | None,
    facts: list[Fact],
    lookup: Lookup,
    registry: Registry,
    moments: Collection[float],
) -> Life:
    died_at, gone_at = _death(facts, restarted_at)
    seen = LifeFacts(
        instance_id=instance_id,
        facts=facts,
        lookup=lookup,
        snapshot=_merge(only(Snapshot, facts)),
        launched_at=launched_at,
        died_at=died_at,
        gone_at=gone_at,
        moments=moments,
    )
    node = registry.lifecycle(seen)
    ends = [event.at for event in node.events if isinstance(event, Ended)]
    if ends and seen.snapshot is None and died_at is None:  # EC2 has the last word on a death, where it has any
        seen = dataclasses.replace(seen, died_at=ends[0], gone_at=ends[0])
        node = registry.lifecycle(seen)
    reads, failed_reads = _tries([_within(read, launched_at, restarted_at) for read in only(Read, facts)])
    if node.join_unheard and (shown := [NotJoined(at=read.at) for read in reads if _shows_it_kept_out(read)]):
        node = msgspec.structs.replace(node, events=[*node.events, shown[-1]])
    return Life(
        **vars(seen),
        restarted_at=restarted_at,
        stopped=any(isinstance(f, StateChange | Snapshot) and f.state in STOPPING_OR_STOPPED for f in facts),
        statuses=tuple(status for status in only(StatusChange, facts) if status.at <= (seen.died_at or inf)),
        reads=reads,
        failed_reads=failed_reads,
        node=node,
        identity=registry.identify(
            Clues(tags={**node.tags, **seen.tags}, log_group=node.log_group, node_name=node.name)
        ),
    )


def _shows_it_kept_out(read: Read) -> bool:
    finding = read.reading.finding if read.reading else None
    if finding is None or finding.cause not in (Cause.CLUSTER_JOIN, Cause.AMI_MISMATCH):
        return False
    return finding.fatal or finding.confidence == Confidence.HIGH


def _tries(reads: Sequence[Read]) -> tuple[tuple[Read, ...], tuple[Read, ...]]:
    """A long run of failures counts as one empty read, so that the case ends whatever AWS does."""
    counted: list[Read] = []
    failures: list[Read] = []
    for read in reads:
        if read.refusal != Refusal.FAILED:
            counted.append(read)
            failures = [each for each in failures if each.source != read.source]
        elif sum(each.source == read.source for each in failures) < _MOST_FAILURES:
            failures.append(read)
        else:
            counted.append(msgspec.structs.replace(read, refusal=None))
    return tuple(counted), tuple(failures)


def _death(facts: list[Fact], restarted_at: float | None) -> tuple[float | None, float | None]:
    seen = [(change.at, change.state) for change in only(StateChange, facts) if _is_death(change)]
    for snapshot in only(Snapshot, facts):
        if not snapshot.alive:
            seen.append((snapshot.at, snapshot.state))
            if snapshot.changed_at and snapshot.changed_at >= snapshot.launched_at:
                seen.append((snapshot.changed_at, "stopping"))
    died_at = min((at for at, _ in seen), default=restarted_at)
    return died_at, min((at for at, state in seen if state in DEAD), default=restarted_at)


def _merge(snapshots: list[Snapshot]) -> Snapshot | None:
    """The first value of each field, but the reason is that of the first death."""
    if not snapshots:
        return None
    fields = {
        name: next((value for each in snapshots if (value := getattr(each, name)) is not None), None)
        for name in Snapshot.__struct_fields__
    }
    dead = next((each for each in snapshots if not each.alive and each.reason_code), None)
    fields["reason_code"], fields["reason_message"] = (dead.reason_code, dead.reason_message) if dead else (None, None)
    fields["state"] = snapshots[-1].state
    fields["tags"] = {key: value for each in snapshots for key, value in each.tags.items()}
    return msgspec.structs.replace(snapshots[0], **fields)


def _within(read: Read, launched_at: float | None, restarted_at: float | None) -> Read:
    """A console from another life counts as an empty read."""
    written = read.at if read.updated is None else read.updated
    if read.source == Source.STREAMS or (launched_at or -inf) <= written < (restarted_at or inf):
        return read
    return msgspec.structs.replace(read, reading=None, key=None)
