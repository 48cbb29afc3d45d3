"""What slurmctld and its power-saving daemons say of nodes and jobs. `group` is the cluster's log group."""

from enum import StrEnum
from math import inf
from typing import ClassVar

import msgspec

from coroner.model.base import digest
from coroner.model.causes import Fate
from coroner.model.facts import Fact, Id, Series
from coroner.model.findings import Evidence
from coroner.model.instance_facts import InstanceFact
from coroner.model.settings import Waits
from coroner.model.subjects import Subject, SubjectKind


class SlurmSubject(SubjectKind):
    """Node names and job ids repeat across clusters, so their facts carry the log group."""

    BINDINGS = "bindings"  # of a node name
    NODE = "node"
    ALLOCATIONS = "allocations"  # of a node name
    JOB = "job"
    PARTS = "parts"  # of a job
    LOSSES = "losses"  # of a job, and apart from it, since each of its nodes reads its starts and ends


class Binding(Fact, frozen=True, kw_only=True, tag="binding"):
    """A Slurm name stands for an instance, from `at` until the name is bound again."""

    group: Id
    name: Id
    instance_id: Id
    address: Id | None = None
    hostname: Id | None = None
    manager: Id | None = None
    """The service that runs Slurm, if one does. `group` is then its id for the cluster."""
    at_launch: bool = True
    """False when a later line only mentions the two together, so that the node may have joined long before."""

    def subjects(self) -> tuple[str, ...]:
        return Subject.INSTANCE.of(self.instance_id), SlurmSubject.BINDINGS.of(self.name)

    def series(self) -> Series | None:
        return (
            None if self.at_launch else Series(digest("mention", self.group, self.name, self.instance_id, self.address))
        )

    def is_urgent(self) -> bool:
        return False

    def patience(self, waits: Waits) -> float:
        # Until the first probe of a node that has not joined, which counts from a launch a little before this line.
        return waits.stuck_after - waits.stall - waits.suspect_retry if self.at_launch else 0


class JoinsNotLogged(InstanceFact, frozen=True, kw_only=True, tag="joins-unheard"):
    """Saved logs lack slurmctld's for this instance's time, so nobody can say that it never joined."""


class MessageKind(StrEnum):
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


_ROUTINE = {
    *(MessageKind.JOINED, MessageKind.REBOOTED, MessageKind.POWERING_DOWN),
    *(MessageKind.CLUSTER_UPDATE, MessageKind.SCHEDULED_EVENT, MessageKind.TERMINATED),
}
_REPEATED = {  # in every loop, or for every job or registration
    *(MessageKind.STATUS_CHECK, MessageKind.SCHEDULED_EVENT, MessageKind.GPU_CHECK, MessageKind.REGISTRATION_FAILED)
}


class NodeMessage(Fact, frozen=True, kw_only=True, tag="signal"):
    """One line about one node, with whichever of its identities the line gives."""

    group: Id
    kind: MessageKind = msgspec.field(name="sign")
    name: Id | None = None
    address: Id | None = None
    instance_id: Id | None = None
    particulars: str | None = None
    """A phrase for the verdict's message: the script and its exit code, the recipe, Slurm's reason."""
    output: str | None = None
    """The end of a failed script's standard error, and then the report of its failure."""
    evidence: Evidence
    logs: ClassVar[tuple[str, ...]] = ("output",)

    def subjects(self) -> tuple[str, ...]:
        if self.instance_id:
            return (Subject.INSTANCE.of(self.instance_id),)
        by_address = (Subject.ADDRESS.of(self.address),) if self.address else ()
        return SlurmSubject.NODE.of(self.name or ""), *by_address

    def is_urgent(self) -> bool:
        return self.kind not in _ROUTINE

    def patience(self, waits: Waits) -> float:
        if self.kind in (MessageKind.JOINED, MessageKind.POWERING_DOWN):
            return inf
        return waits.routine_read if self.kind == MessageKind.TERMINATED else 0

    def series(self) -> Series | None:
        return Series(digest(self.kind, self.group, self.name, self.address)) if self.kind in _REPEATED else None


class Failing(StrEnum):
    STATUS = "status"
    SIGNAL = "signal"
    OUT_OF_MEMORY = "out-of-memory"
    TIME_LIMIT = "time-limit"
    NODE = "node"


class JobFact(Fact, frozen=True, kw_only=True):
    """`job_id` is as the scheduler prints it to users: 7, 7_3, 7+1."""

    group: Id
    job_id: Id

    def subjects(self) -> tuple[str, ...]:
        return (SlurmSubject.JOB.of(self.job_id),)

    def is_urgent(self) -> bool:
        return False


class JobSubmitted(JobFact, frozen=True, kw_only=True, tag="job-submitted"):
    """slurmctld does not log to which queue."""


class PartStarted(JobFact, frozen=True, kw_only=True, tag="part-started"):
    """A task of the array, or a component of the heterogeneous job, started or ended. Each has an id of its own."""

    part_id: Id

    def subjects(self) -> tuple[str, ...]:
        return (SlurmSubject.PARTS.of(self.job_id),)

    def series(self) -> Series:
        return Series(digest("parts", self.group))


class JobStarted(JobFact, frozen=True, kw_only=True, tag="job-started"):
    """An attempt was allocated its nodes, which may still be powering up."""

    hosts: Id
    """Slurm's host list, unexpanded."""


class JobEnded(JobFact, frozen=True, kw_only=True, tag="job-ended"):
    """An attempt completed, was cancelled, timed out or was requeued."""

    requested: bool = False
    """Only the request was logged, which reads the same for `scancel` and for `scancel --signal`."""
    requeued: bool = False


class PartsCancelled(JobFact, frozen=True, kw_only=True, tag="parts-cancelled"):
    """Several tasks of the array were, or all."""


class JobFailed(JobFact, frozen=True, kw_only=True, tag="job-failed"):
    """An attempt ended badly, with its nodes still up."""

    how: Failing
    number: int | None = None
    """The exit status, or the signal."""

    def is_urgent(self) -> bool:
        return True


class JobSurvived(JobFact, frozen=True, kw_only=True, tag="job-survived"):
    """A request to kill the job was refused, or was for a signal that left it running."""


class Allocation(JobFact, frozen=True, kw_only=True, tag="allocation"):
    """One node's share of a JobStarted."""

    name: Id

    def subjects(self) -> tuple[str, ...]:
        return (SlurmSubject.ALLOCATIONS.of(self.name),)


class JobLostNode(JobFact, frozen=True, kw_only=True, tag="job-lost-node"):
    name: Id
    fate: Fate
    evidence: Evidence

    def subjects(self) -> tuple[str, ...]:
        of_job = SlurmSubject.JOB if self.fate == Fate.REQUEUED else SlurmSubject.LOSSES  # a requeue ends an attempt
        return SlurmSubject.NODE.of(self.name), of_job.of(self.job_id)

    def is_urgent(self) -> bool:
        return True
