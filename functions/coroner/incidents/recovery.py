"""Evidence that an incident is over. Silence is none: a fleet that has stopped launching is silent too."""

from collections.abc import Sequence

from coroner.model.base import epoch
from coroner.model.causes import Outcome, Stage
from coroner.model.events import Instance
from coroner.model.incidents import Incident
from coroner.model.settings import Waits


def proven_at(incident: Incident, waits: Waits) -> float:
    """The earliest time at which a new node could have outlived the failure."""
    return incident.last_seen + _required_uptime(incident, waits)


def recovery_reason(incident: Incident, healthy: Sequence[Instance], waits: Waits, now: float) -> str | None:
    """A sentence that says so, if each of its queues has launched a node since, and that has stayed up."""
    newest = now - _required_uptime(incident, waits)
    proof = [
        each
        for each in healthy
        if each.launch_time and incident.last_seen < epoch(each.launch_time) <= newest
        if each.role == incident.role and (not incident.queues or each.queue in incident.queues)
    ]
    if not proof or not {each.queue for each in proof}.issuperset(incident.queues):
        return None
    count = "1 node has" if len(proof) == 1 else f"{len(proof):,} nodes have"
    return f"{count} been launched since the last failure and stayed up"


def _required_uptime(incident: Incident, waits: Waits) -> float:
    if incident.stage == Stage.LAUNCH or incident.cause.outcome == Outcome.INTERRUPTED:
        return waits.suspect_retry
    # Long enough to be found stuck, and twice as long as any of the failed nodes lived.
    return max(waits.stuck_after + 2 * waits.stall, 2 * incident.longest_life)
