"""What ParallelCluster's daemons and slurmctld say of nodes and jobs. `group` is the cluster's log group."""

from enum import StrEnum

from coroner.model.causes import Fate
from coroner.model.facts import Fact
from coroner.model.findings import Evidence
from coroner.model.subjects import Subject


class Binding(Fact, frozen=True, kw_only=True, tag="binding"):
    """A Slurm name stands for an instance, from `at` until the name is bound again."""

    group: str
    name: str
    instance_id: str
    address: str | None = None
    hostname: str | None = None
    at_launch: bool = True
    """False when a later line only mentions the two together, so that the node may have joined long before."""

    def subjects(self) -> tuple[str, ...]:
        return Subject.INSTANCE.of(self.instance_id), Subject.BINDINGS.of(self.name)


class Sign(StrEnum):
    JOINED = "joined"
    REBOOTED = "rebooted"  # back in service, as after `scontrol reboot`
    POWERING_DOWN = "powering-down"  # failures pass through a power-down too
    CLUSTER_UPDATE = "cluster-update"
    DIED_IN_BOOTSTRAP = "died-in-bootstrap"
    BOOTSTRAP_TIMEOUT = "bootstrap-timeout"
    BOOTSTRAP_ERROR = "bootstrap-error"  # a Chef recipe, from bootstrap_error_msg
    SCRIPT_ERROR = "script-error"  # a custom action, from bootstrap_error_msg
    REGISTRATION_FAILED = "registration-failed"
    STATUS_CHECK = "status-check"
    SCHEDULED_EVENT = "scheduled-event"
    GPU_CHECK = "gpu-check"
    NOT_RESPONDING = "not-responding"  # and set DOWN for it
    UNHEALTHY = "unhealthy"  # DOWN or DRAINED, so that clustermgtd replaces it
    INSTANCE_GONE = "instance-gone"
    SELF_TERMINATED = "self-terminated"  # by computemgtd
    TERMINATED = "terminated"  # by the head node; the TerminationReason before it says why


class Signal(Fact, frozen=True, kw_only=True, tag="signal"):
    """One line about one node, with whichever of its identities the line gives."""

    group: str
    sign: Sign
    name: str | None = None
    address: str | None = None
    instance_id: str | None = None
    particulars: str | None = None
    """A phrase for the verdict's message: the script and its exit code, the recipe, Slurm's reason."""
    evidence: Evidence

    def subjects(self) -> tuple[str, ...]:
        if self.instance_id:
            return (Subject.INSTANCE.of(self.instance_id),)
        by_address = (Subject.ADDRESS.of(self.address),) if self.address else ()
        return Subject.NODE.of(self.name or ""), *by_address


class Reason(StrEnum):
    POWER_DOWN = "power-down"
    UNHEALTHY = "unhealthy"
    ORPHANED = "orphaned"
    INACTIVE_PARTITION = "inactive-partition"
    UNASSIGNED = "unassigned"
    FLEET_STOP = "fleet-stop"


class TerminationReason(Fact, frozen=True, kw_only=True, tag="termination-reason"):
    """The line before `Terminating instances`, which may arrive apart from it. Joined by origin and time."""

    group: str
    reason: Reason
    evidence: Evidence

    def subjects(self) -> tuple[str, ...]:
        return (Subject.TERMINATIONS.of(self.group),)


class JobFact(Fact, frozen=True, kw_only=True):
    """`job_id` is as the scheduler prints it to users: 7, 7_3, 7+1."""

    group: str
    job_id: str

    def subjects(self) -> tuple[str, ...]:
        return (Subject.JOB.of(self.job_id),)


class JobStarted(JobFact, frozen=True, kw_only=True, tag="job-started"):
    """An attempt was allocated its nodes, which may still be powering up."""

    hosts: str
    """Slurm's host list, unexpanded."""


class JobEnded(JobFact, frozen=True, kw_only=True, tag="job-ended"):
    """An attempt completed, was cancelled, timed out or was requeued."""


class Allocation(JobFact, frozen=True, kw_only=True, tag="allocation"):
    """One node's share of a JobStarted."""

    name: str

    def subjects(self) -> tuple[str, ...]:
        return (Subject.ALLOCATIONS.of(self.name),)


class JobLostNode(JobFact, frozen=True, kw_only=True, tag="job-lost-node"):
    name: str
    fate: Fate
    evidence: Evidence

    def subjects(self) -> tuple[str, ...]:
        return Subject.NODE.of(self.name), Subject.JOB.of(self.job_id)
