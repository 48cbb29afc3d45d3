"""Looks at one cluster: protected mode, fast failover, and whether clustermgtd still logs."""

from collections.abc import Sequence

from msgspec.structs import replace

from coroner.model.access import Access
from coroner.model.events import Origin
from coroner.model.instance_facts import TERMINATING_OR_TERMINATED
from coroner.model.platform import FleetLook, FleetUpdated, Monitor
from coroner.platforms.parallelcluster.cluster.changes import follow
from coroner.platforms.parallelcluster.cluster.facts import ClusterSubject, FleetStatus
from coroner.platforms.parallelcluster.cluster.outages import WORDS, outages
from coroner.platforms.parallelcluster.cluster.state import ClusterState, is_stopped_on_purpose
from coroner.platforms.parallelcluster.events.derived import emitter_of
from coroner.platforms.parallelcluster.events.relay import wanted, wrap
from coroner.platforms.parallelcluster.events.structured import EventType, LogLevel, Structured, offset_time
from coroner.platforms.parallelcluster.names import CLUSTER_NAME, HEAD_NODE, NODE_TYPE, cluster_of, parse_stream
from coroner.platforms.parallelcluster.parsers import parse

_HEAD_NODE_STATES = ("pending", "running", "stopping", "stopped")
LATEST_FACTS = 500
"""How far back a late line still counts: some hours of loops."""


def _look(group: str, old: ClusterState | None, access: Access) -> FleetLook[ClusterState]:
    facts = access.lookup(ClusterSubject.CLUSTER.of(group), last=LATEST_FACTS)
    state, changes = follow(old or ClusterState(group=group), facts)
    state, silence = _check_silence(access, state)
    events = wrap(wanted(changes + silence, access.settings), Origin.DERIVED, access)
    return FleetLook(state, events, _next_look(access, state), gone=state.deleted)


def _next_look(access: Access, state: ClusterState) -> float | None:
    if state.deleted or state.heard_at is None:
        return None
    timeout = access.settings.waits.daemon_silent
    due = state.heard_at + timeout
    return due if due > access.now() else access.now() + timeout


def _check_silence(access: Access, state: ClusterState) -> tuple[ClusterState, list[Structured]]:
    if state.deleted or state.heard_at is None or state.stream is None:
        return state, []
    emitter, timeout = emitter_of(state.group, state.stream), access.settings.waits.daemon_silent
    events = []
    if state.silent_since is not None and state.heard_at > state.silent_since:
        detail = {"since": offset_time(state.silent_since), "duration": round(state.heard_at - state.silent_since, 3)}
        events.append(emitter.event(EventType.DAEMON_RESUMED, state.heard_at, detail, LogLevel.WARNING))
        state = replace(state, silent_since=None, head_node_state=None)
    assert state.heard_at is not None
    if access.now() < state.heard_at + timeout:
        return state, events

    head_node_state = _head_node_state(access, state)
    if head_node_state in TERMINATING_OR_TERMINATED:
        unprotected = replace(state, protected_since=None, protected_queues=(), protected_evidence=None)
        return replace(unprotected, deleted=True, silent_since=None, head_node_state=None), events
    if state.silent_since is None:
        if _has_unreceived_heartbeat(access, state):
            return state, events
        events.append(_silence_event(state, head_node_state, state.heard_at + timeout))
    return replace(state, silent_since=state.heard_at, head_node_state=head_node_state), events


def _head_node_state(access: Access, state: ClusterState) -> str | None:
    instance_id = parse_stream(state.stream or "").instance_id
    if instance_id is None:
        return None
    # EC2 forgets an instance about an hour after its termination.
    return next((snapshot.state for snapshot in access.describe([instance_id])), "terminated")


def _has_unreceived_heartbeat(access: Access, state: ClusterState) -> bool:
    """Whether the daemon has logged lately after all: a backfill is under way, or the subscription lags."""
    since = access.now() - access.settings.waits.daemon_silent
    lines = access.tail(state.group, state.stream or "", since)
    # The rest of the loop that was received last proves nothing.
    facts = (fact for line in lines if line.stream == state.stream for fact in parse(line))
    return any(isinstance(fact, FleetStatus) and fact.at > (state.heard_at or 0) for fact in facts)


def _silence_event(state: ClusterState, head_node_state: str | None, at: float) -> Structured:
    detail = {
        "last-heard": offset_time(state.heard_at),
        "fleet-status": state.fleet_status,
        "head-node-state": head_node_state,
    }
    level = LogLevel.WARNING if is_stopped_on_purpose(state.fleet_status, head_node_state) else LogLevel.ERROR
    return emitter_of(state.group, state.stream or "").event(EventType.DAEMON_SILENT, at, detail, level)


def of_deleted_clusters(groups: Sequence[str], access: Access) -> set[str]:
    """The groups that have outlived their clusters. One made again under the same name has a later group."""
    clusters = {group: name for group in sorted(groups) if (name := cluster_of(group))}
    if not clusters:
        return set()
    head_nodes = access.in_states(_HEAD_NODE_STATES, {NODE_TYPE: HEAD_NODE})
    existing = {head_node.tags.get(CLUSTER_NAME) for head_node in head_nodes}
    latest = {name: group for group, name in clusters.items()}
    return {group for group, name in clusters.items() if name not in existing or latest[name] != group}


MONITOR = Monitor(
    subject=ClusterSubject.CLUSTER,
    state=ClusterState,
    look=_look,
    outages=outages,
    words=WORDS,
    updates=lambda state: (FleetUpdated(state.name, at) for at in state.updated_at),
)
