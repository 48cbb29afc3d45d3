"""What clustermgtd says of its cluster as a whole. It says most of it again in every loop."""

from enum import StrEnum

from coroner.model.facts import Fact, Id, Series
from coroner.model.findings import Evidence
from coroner.model.subjects import SubjectKind


class ClusterSubject(SubjectKind):
    """Each is named for a log group."""

    CLUSTER = "cluster"
    TERMINATIONS = "terminations"


class TerminationKind(StrEnum):
    POWER_DOWN = "power-down"
    UNHEALTHY = "unhealthy"
    ORPHANED = "orphaned"
    INACTIVE_PARTITION = "inactive-partition"
    UNASSIGNED = "unassigned"
    FLEET_STOP = "fleet-stop"


class TerminationReason(Fact, frozen=True, kw_only=True, tag="termination-reason"):
    """The line before `Terminating instances`, which may arrive apart from it. Joined by origin and time."""

    group: Id
    reason: TerminationKind
    evidence: Evidence

    def subjects(self) -> tuple[str, ...]:
        return (ClusterSubject.TERMINATIONS.of(self.group),)


class ClusterFact(Fact, frozen=True, kw_only=True):
    group: Id

    def subjects(self) -> tuple[str, ...]:
        return (ClusterSubject.CLUSTER.of(self.group),)


class FleetStatus(ClusterFact, frozen=True, kw_only=True, tag="fleet-status"):
    """A loop began, so it is the daemon's heartbeat too."""

    stream: Id
    status: Id | None = None


class ProtectedMode(ClusterFact, frozen=True, kw_only=True, tag="protected-mode"):
    """Protected mode began, or spread to more queues."""

    queues: tuple[Id, ...] = ()
    evidence: Evidence


class ClusterUpdated(ClusterFact, frozen=True, kw_only=True, tag="cluster-updated"):
    """An update drained a node, or powered it down. Each has a line."""

    def series(self) -> Series:
        return Series("updated")


class BootstrapFailures(ClusterFact, frozen=True, kw_only=True, tag="bootstrap-failures"):
    """A queue's count towards protected mode, by compute resource. Empty when a node that joined has reset it."""

    queue: Id
    counts: dict[Id, int] = {}
    threshold: int = 0


class Failover(ClusterFact, frozen=True, kw_only=True, tag="failover"):
    """A compute resource is disabled for what ParallelCluster takes to be a lack of capacity."""

    queue: Id
    compute_resource: Id
    error_code: Id
    retry_at: float


class FailoverEnded(ClusterFact, frozen=True, kw_only=True, tag="failover-ended"):
    queue: Id
    compute_resource: Id


class UnhealthyStatics(ClusterFact, frozen=True, kw_only=True, tag="unhealthy-statics"):
    """The unhealthy static nodes that have an address, as (name, address), in the order in which they are replaced."""

    nodes: tuple[tuple[Id, Id], ...]


class StaticInstanceGone(ClusterFact, frozen=True, kw_only=True, tag="static-instance-gone"):
    name: Id


class TerminatingStatics(ClusterFact, frozen=True, kw_only=True, tag="terminating-statics"):
    """The next Terminating is of the instances behind the last UnhealthyStatics."""

    stream: Id


class Terminating(ClusterFact, frozen=True, kw_only=True, tag="terminating"):
    instance_ids: tuple[Id, ...]
