"""A cluster's facts in; its state, and the changes to publish, out.

Each topic's observations fall into runs of one value. A run is published unless one of its observations has been.
So a line that repeats changes nothing, and one that comes late can only lengthen a run or reveal a new one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from msgspec.structs import replace

from coroner.model.facts import Fact, only
from coroner.model.failure_types import failure_type_of
from coroner.model.notes import plain
from coroner.platforms.parallelcluster.cluster.facts import (
    BootstrapFailures,
    ClusterUpdated,
    Failover,
    FailoverEnded,
    FleetStatus,
    ProtectedMode,
)
from coroner.platforms.parallelcluster.cluster.state import ClusterState, Observation
from coroner.platforms.parallelcluster.events.derived import emitter_of
from coroner.platforms.parallelcluster.events.structured import Emitter, EventType, LogLevel, Structured, offset_time
from coroner.platforms.parallelcluster.names import cluster_of

_PROTECTED = "protected"
_ONE_UPDATE = 600
_MOST_UPDATES = 5


@dataclass
class _Run:
    first: Observation
    announced: Observation | None = None
    facts: list[Fact] = field(default_factory=list)

    @property
    def since(self) -> float:
        return (self.announced or self.first).at


def follow(state: ClusterState, facts: Sequence[Fact]) -> tuple[ClusterState, list[Structured]]:
    """The new state, and its events. `facts` are the cluster's latest, oldest first, and may overlap earlier calls'."""
    state = _with_updates(_with_heartbeats(state, facts), facts)
    emitter = emitter_of(state.group, state.stream or "")
    horizon = facts[0].at if facts else 0
    announced: list[Observation] = []
    events: list[Structured] = []
    for topic, runs in _runs(state.announced, facts).items():
        for before, run, after in zip([None, *runs], runs, [*runs[1:], None], strict=False):
            if not run.announced and (run.first.value or before):
                events += filter(None, [_event(run, before, emitter)])
                run.announced = run.first
            # An announcement is kept until the facts of its run can no longer come up.
            over = after.first.at < horizon if after else not run.first.value and run.since < horizon
            if run.announced and not over:
                announced.append(run.announced)
        if topic == _PROTECTED:
            state = _protected(state, runs[-1])
    return replace(state, announced=tuple(announced)), sorted(events, key=lambda event: event["datetime"])


def _with_heartbeats(state: ClusterState, facts: Sequence[Fact]) -> ClusterState:
    for fact in facts:
        if isinstance(fact, FleetStatus) and fact.at > (state.heard_at or 0):
            status = fact.status or state.fleet_status
            state = replace(state, heard_at=fact.at, stream=fact.stream, fleet_status=status, deleted=False)
    return replace(state, name=cluster_of(state.group))


def _with_updates(state: ClusterState, facts: Sequence[Fact]) -> ClusterState:
    times: list[float] = []
    for at in sorted({*state.updated_at, *(each.at for each in only(ClusterUpdated, facts))}):
        if not times or at > times[-1] + _ONE_UPDATE:
            times.append(at)
    return replace(state, updated_at=tuple(times[-_MOST_UPDATES:]))


def _observe(fact: Fact) -> Observation | None:
    match fact:
        case FleetStatus(status=str(status)):
            return Observation(fact.at, _PROTECTED, "yes" if status == "PROTECTED" else "")
        case ProtectedMode():
            return Observation(fact.at, _PROTECTED, "yes")
        case BootstrapFailures():
            count = min(sum(fact.counts.values()), fact.threshold)
            return Observation(fact.at, f"count {fact.queue}", str(count or ""))
        case Failover():
            return Observation(fact.at, f"failover {fact.queue} {fact.compute_resource}", str(fact.retry_at))
        case FailoverEnded():
            return Observation(fact.at, f"failover {fact.queue} {fact.compute_resource}", "")
    return None


def _order(observation: Observation) -> tuple[str, float, bool]:
    # Within one millisecond: a failover's last mention comes before its end, and a count's reset before the new count.
    comes_last = bool(observation.value) != observation.topic.startswith("failover")
    return observation.topic, observation.at, comes_last


def _runs(announced: Sequence[Observation], facts: Sequence[Fact]) -> dict[str, list[_Run]]:
    seen: list[tuple[Observation, Fact | None]] = [(observation, None) for observation in announced]
    seen += [(observation, fact) for fact in facts if (observation := _observe(fact))]
    seen.sort(key=lambda pair: _order(pair[0]))
    runs: dict[str, list[_Run]] = {}
    for (topic, _), grouped in groupby(seen, key=lambda pair: (pair[0].topic, pair[0].value)):
        pairs = list(grouped)
        published = next((observation for observation, fact in pairs if fact is None), None)
        runs.setdefault(topic, []).append(_Run(pairs[0][0], published, [fact for _, fact in pairs if fact]))
    return runs


def _protected(state: ClusterState, run: _Run) -> ClusterState:
    if not run.first.value or state.deleted:
        return replace(state, protected_since=None, protected_queues=(), protected_evidence=None)
    if state.protected_since != run.since:
        state = replace(state, protected_since=run.since, protected_queues=(), protected_evidence=None)
    lines = [
        replace(fact.evidence, text=plain(fact.evidence.text)) for fact in run.facts if isinstance(fact, ProtectedMode)
    ]
    queues = sorted({*state.protected_queues, *_queues(run)})
    evidence = state.protected_evidence or next(iter(lines), None)
    return replace(state, fleet_status="PROTECTED", protected_queues=tuple(queues), protected_evidence=evidence)


def _queues(run: _Run) -> Iterator[str]:
    return (queue for fact in run.facts if isinstance(fact, ProtectedMode) for queue in fact.queues)


def _event(run: _Run, before: _Run | None, emitter: Emitter) -> Structured | None:
    fact, at = run.facts[0], run.first.at
    lasted = {"since": offset_time(before.since), "duration": round(at - before.since, 3)} if before else {}
    detail: dict[str, object]
    match fact:
        case BootstrapFailures() if fact.counts:
            count = sum(fact.counts.values())
            detail = {"queue-name": fact.queue, "count": count, "threshold": fact.threshold}
            level = LogLevel.WARNING if 2 * count >= fact.threshold else LogLevel.INFO
            return emitter.event(
                EventType.PROTECTED_APPROACHING, at, detail | {"compute-resources": fact.counts}, level
            )
        case Failover():
            detail = {
                "queue-name": fact.queue,
                "compute-resource": fact.compute_resource,
                "error-code": fact.error_code,
                "failure-type": failure_type_of(fact.error_code).value,
                "retry-time": offset_time(fact.retry_at),
            }
            return emitter.event(EventType.FAILOVER_STARTED, at, detail, LogLevel.WARNING)
        case FailoverEnded():
            detail = {"queue-name": fact.queue, "compute-resource": fact.compute_resource}
            return emitter.event(EventType.FAILOVER_ENDED, at, detail | lasted, LogLevel.WARNING)
        case FleetStatus() if not run.first.value:
            return emitter.event(EventType.PROTECTED_LEFT, at, {"fleet-status": fact.status} | lasted, LogLevel.WARNING)
        case FleetStatus() | ProtectedMode():
            detail = {"queues": sorted(set(_queues(run))), "recovery-command": recovery_command(emitter.cluster_name)}
            return emitter.event(EventType.PROTECTED_ENTERED, at, detail, LogLevel.ERROR)
    return None


def recovery_command(cluster_name: str | None) -> str:
    """The command that ends protected mode, once its cause is fixed."""
    return f"pcluster update-compute-fleet --cluster-name {cluster_name or 'NAME'} --status START_REQUESTED"


def failovers_of(state: ClusterState) -> list[tuple[str, float]]:
    """The queue of each compute resource that was last seen disabled, and when it is retried."""
    latest = {each.topic: each.value for each in state.announced if each.topic.startswith("failover")}
    return [(topic.split()[1], float(value)) for topic, value in latest.items() if value]
