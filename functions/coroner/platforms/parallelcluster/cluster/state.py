"""Where one ParallelCluster cluster stands."""

from coroner.model.base import Record
from coroner.model.findings import Evidence
from coroner.model.instance_facts import STOPPING_OR_STOPPED


class Observation(Record, frozen=True, array_like=True):
    """At a time, one topic (protected mode, a queue's count, a failover) had a value. Empty is the normal state."""

    at: float
    topic: str
    value: str


class ClusterState(Record, frozen=True, kw_only=True, omit_defaults=True):
    group: str
    name: str | None = None
    stream: str | None = None
    """clustermgtd's, which names the head node."""
    heard_at: float | None = None
    fleet_status: str | None = None
    """RUNNING, PROTECTED, STOPPED and so on, as last logged."""
    protected_since: float | None = None
    protected_queues: tuple[str, ...] = ()
    protected_evidence: Evidence | None = None
    silent_since: float | None = None
    """When clustermgtd last logged, once that is too long ago."""
    head_node_state: str | None = None
    """As EC2 gave it, during a silence."""
    deleted: bool = False
    """The head node is gone. A deleted cluster is neither protected nor silent."""
    updated_at: tuple[float, ...] = ()
    """When its last few updates began, of those that replaced nodes."""
    announced: tuple[Observation, ...] = ()


def is_stopped_on_purpose(fleet_status: str | None, head_node_state: str | None) -> bool:
    """Whether the fleet and the head node are both stopped, which is how a cluster is shut down for a weekend."""
    return fleet_status == "STOPPED" and head_node_state in STOPPING_OR_STOPPED
