"""Splits an instance's facts into lives, one for each launch time. Order and repeats make no difference."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from math import inf

import msgspec

from coroner.cases.nodes import NodeLife, jobs_of, node_of
from coroner.model.base import iso
from coroner.model.causes import Cause, Fate
from coroner.model.facts import Fact, Lookup, only
from coroner.model.instance_facts import (
    DEAD,
    DYING,
    STOPPING_OR_STOPPED,
    Complaint,
    Notice,
    Read,
    Refusal,
    ReservationEnding,
    Snapshot,
    Source,
    StateChange,
    StatusChange,
    TerminatedBy,
)
from coroner.model.node_facts import JobLostNode, Sign
from coroner.model.subjects import Subject
from coroner.model.tags import COMPUTE_NODE, NODE_TYPE
from coroner.model.verdicts import JobHit

_LOGGED_DEATHS = (Sign.TERMINATED, Sign.SELF_TERMINATED, Sign.INSTANCE_GONE, Sign.DIED_IN_BOOTSTRAP)
_NEVER_JOINED = (Sign.BOOTSTRAP_TIMEOUT, Sign.DIED_IN_BOOTSTRAP, Sign.BOOTSTRAP_ERROR, Sign.SCRIPT_ERROR)
_SHUT_OUT = (Cause.SCHEDULER_DAEMON, Cause.HEAD_NODE_UNREACHABLE)
_BLOCK_ENDS_WITHIN = 3600
_LONGEST_BOOTSTRAP = 3600
_MOST_FAILURES = 7
_ROUNDING = 1  # EC2's times are in whole seconds


@dataclass(frozen=True, kw_only=True)
class Life:
    instance_id: str
    launched_at: float | None
    died_at: float | None
    """When it began to stop or shut down."""
    gone_at: float | None
    """When that was complete."""
    restarted_at: float | None
    stopped: bool
    """It can be started again, which overwrites its console."""
    snapshot: Snapshot | None
    """All its snapshots in one, with what the later ones had lost."""
    notices: tuple[Notice, ...]
    reservation_ending: ReservationEnding | None
    terminated_by: TerminatedBy | None
    statuses: tuple[StatusChange, ...]
    complaints: tuple[Complaint, ...]
    """Those since its last reboot."""
    reads: tuple[Read, ...]
    failures: tuple[Read, ...]
    """The reads that have failed since the last one that did not."""
    node: NodeLife | None
    awaited: bool
    """A Slurm node that was seen to launch and has not been seen to join."""
    jobs_at: Callable[[float], list[JobHit]]

    @property
    def case_id(self) -> str:
        if self.launched_at is None:
            return self.instance_id
        return f"{self.instance_id}-{iso(self.launched_at)[:19].replace('-', '').replace(':', '')}Z"

    @property
    def started_at(self) -> float | None:
        return self.launched_at or (self.node.bound_at if self.node else None)

    @property
    def ended_at(self) -> float:
        """When it was gone, or else when it began to go. Zero while it lives."""
        return self.gone_at or self.died_at or 0

    @property
    def in_cluster(self) -> bool:
        """A cluster's logs speak of it, or will."""
        return self.node is not None or bool(self.snapshot and self.snapshot.tags.get(NODE_TYPE) == COMPUTE_NODE)

    @property
    def impairment(self) -> StatusChange | None:
        return self.statuses[-1] if self.statuses and self.statuses[-1].failing else None

    @property
    def losses(self) -> list[JobLostNode]:
        """The lines about jobs that lost this life, and not a later launch of its name."""
        if not (self.node and self.node.losses and self.died_at):
            return []
        hit = {job.id for job in self.jobs_at(self.died_at) if job.fate != Fate.RUNNING}
        return [loss for loss in self.node.losses if loss.job_id in hit]

    def moment(self, now: float) -> float:
        """A time that lies in this life, and in no other."""
        return self.launched_at or (now if self.died_at is None else self.died_at - _ROUNDING)

    def reads_of(self, source: Source, since: float = -inf) -> list[Read]:
        return [read for read in self.reads if read.source == source and read.at >= since]


def lives_of(instance_id: str, lookup: Lookup, *, hears_joins: bool = True) -> list[Life]:
    """Oldest first. Without slurmctld's log (`hears_joins`) nobody can say that a node never joined."""
    facts = sorted(lookup(Subject.INSTANCE.of(instance_id)), key=lambda fact: (fact.at, msgspec.json.encode(fact)))
    launches = sorted({snapshot.launched_at for snapshot in only(Snapshot, facts)})
    owned: dict[float | None, list[Fact]] = {}
    for fact in facts:
        owned.setdefault(_owner(fact, launches), []).append(fact)
    if launches and not any(map(_is_death, owned.get(None, []))):
        owned[launches[0]] = owned.pop(None, []) + owned[launches[0]]
    return [
        _life(instance_id, launch, next_launch, owned[launch], lookup, hears_joins)
        for launch, next_launch in zip([None, *launches], [*launches, None], strict=True)
        if launch in owned
    ]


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
    hears_joins: bool,
) -> Life:
    snapshot = _merge(only(Snapshot, facts))
    died_at, gone_at = _death(facts, restarted_at)
    address = snapshot.address if snapshot else None
    join = partial(node_of, facts, lookup, address=address, launched_at=launched_at)
    node = join(died_at=died_at)
    if node and snapshot is None and died_at is None and (deaths := node.signs(*_LOGGED_DEATHS)):
        died_at = gone_at = deaths[0].at  # EC2 has the last word on a death, where it has any
        node = join(died_at=died_at)
    reads, failures = _tries([_within(read, launched_at, restarted_at) for read in only(Read, facts)])
    rebooted_at = (node.rebooted_at if node else None) or -inf
    last = inf if died_at is None else died_at
    return Life(
        instance_id=instance_id,
        launched_at=launched_at,
        died_at=died_at,
        gone_at=gone_at,
        restarted_at=restarted_at,
        stopped=any(isinstance(f, StateChange | Snapshot) and f.state in STOPPING_OR_STOPPED for f in facts),
        snapshot=snapshot,
        notices=tuple(notice for notice in only(Notice, facts) if notice.at <= (gone_at or inf) + 60),
        reservation_ending=_reservation_ending(snapshot, died_at, lookup),
        terminated_by=next((call for call in only(TerminatedBy, facts) if abs(call.at - last) <= 60), None),
        statuses=tuple(status for status in only(StatusChange, facts) if status.at <= last),
        complaints=tuple(each for each in only(Complaint, facts) if each.at > rebooted_at),
        reads=reads,
        failures=failures,
        node=node,
        awaited=hears_joins and _awaited(node, died_at, reads),
        jobs_at=cache(lambda at: jobs_of(node, at, lookup) if node else []),
    )


def _awaited(node: NodeLife | None, died_at: float | None, reads: Sequence[Read]) -> bool:
    if node is None or node.bound_at is None or node.joined_at is not None:
        return False
    if node.signs(*_NEVER_JOINED):
        return True
    # The line in which it joined may have been lost. Had it not joined, Slurm would have given up on it and said so.
    outlived = died_at is not None and died_at - node.bound_at > _LONGEST_BOOTSTRAP
    readings = [read.reading for read in reads if read.reading]
    booted = any(each.booted and (each.passed or not each.finding) for each in readings)
    shut_out = any(each.finding and not each.passed and each.finding.cause in _SHUT_OUT for each in readings)
    return not outlived and (shut_out or not booted)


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


def _reservation_ending(snapshot: Snapshot | None, died_at: float | None, lookup: Lookup) -> ReservationEnding | None:
    if not (snapshot and snapshot.reservation_id and died_at):
        return None
    facts = lookup(Subject.RESERVATION.of(snapshot.reservation_id), since=died_at - _BLOCK_ENDS_WITHIN, until=died_at)
    return next(iter(only(ReservationEnding, facts)), None)
