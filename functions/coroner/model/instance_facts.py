"""What EC2 says of an instance, and what Coroner read from it."""

from enum import Enum, StrEnum, auto
from math import inf
from typing import Annotated, ClassVar

from coroner.model.base import digest
from coroner.model.facts import VERBATIM, Fact, Id, Lookup, Series, only
from coroner.model.findings import Evidence, Reading
from coroner.model.gpus import GpuName
from coroner.model.settings import Waits
from coroner.model.subjects import Subject

DYING = frozenset({"stopping", "shutting-down"})
DEAD = frozenset({"stopped", "terminated"})
STOPPING_OR_STOPPED = frozenset({"stopping", "stopped"})
TERMINATING_OR_TERMINATED = frozenset({"shutting-down", "terminated"})
PERFORMANCE = "performance"
"""The status check of an accelerated instance that is reachable, and slowed by its hardware."""
_LAUNCH_OVER = 600
_MOST_TRIES = 8  # reads in a row that the schedule counts
_LAST_FAULTS = 20
BURST_LINES = 40
"""Enough for five reports of corrected errors, of several lines each."""


class InstanceFact(Fact, frozen=True, kw_only=True):
    instance_id: Id
    needs_snapshot: ClassVar[bool] = True
    """Its event has the instance described, and it is stored only if the instance is watched."""

    def subjects(self) -> tuple[str, ...]:
        return (Subject.INSTANCE.of(self.instance_id),)

    def is_urgent(self) -> bool:
        return False


class StateChange(InstanceFact, frozen=True, kw_only=True, tag="state-change"):
    state: Id

    def patience(self, waits: Waits) -> float:
        return waits.routine_read if self.state == "terminated" else 0


class Shutdown(Enum):
    """How an instance went down, by its state reason."""

    BY_API = auto()
    FROM_INSIDE = auto()
    SPOT = auto()
    BY_EC2 = auto()


_SHUTDOWNS = {
    "Client.UserInitiatedShutdown": Shutdown.BY_API,
    "Client.UserInitiatedHibernate": Shutdown.BY_API,
    "Client.InstanceTerminated": Shutdown.BY_API,
    "Client.InstanceInitiatedShutdown": Shutdown.FROM_INSIDE,
    "Server.SpotInstanceTermination": Shutdown.SPOT,
    "Server.SpotInstanceShutdown": Shutdown.SPOT,
}


class Snapshot(InstanceFact, frozen=True, kw_only=True, tag="snapshot"):
    """DescribeInstances at one moment."""

    state: Id
    launched_at: float
    changed_at: float | None = None
    """The time in StateTransitionReason, where it has one."""
    reason_code: Id | None = None
    reason_message: str | None = None
    type: Id | None = None
    zone: Id | None = None
    image: Id | None = None
    subnet: Id | None = None
    address: Id | None = None
    dns_name: Id | None = None
    lifecycle: Id = "on-demand"
    reservation_id: Id | None = None
    tags: dict[Id, Id] = {}

    def series(self) -> Series | None:
        """Each alarm and notice has a running instance described again."""
        return Series("running") if self.alive and self.at > self.launched_at + _LAUNCH_OVER else None

    @property
    def alive(self) -> bool:
        return self.state not in DYING and self.state not in DEAD

    @property
    def shutdown(self) -> Shutdown | None:
        return _SHUTDOWNS.get(self.reason_code, Shutdown.BY_EC2) if self.reason_code else None

    def patience(self, waits: Waits) -> float:
        if self.alive:  # one that is followed
            return waits.first_read
        return waits.routine_read if self.state == "terminated" and self.shutdown == Shutdown.BY_API else 0


class Addressed(InstanceFact, frozen=True, kw_only=True, tag="addressed"):
    """The instance held a private address from `at` on."""

    address: Id

    def subjects(self) -> tuple[str, ...]:
        return (Subject.ADDRESS.of(self.address),)


class StatusChange(InstanceFact, frozen=True, kw_only=True, tag="status-change"):
    """The EC2 status checks that fail from `at` on: none, once it has recovered."""

    failing: tuple[Id, ...] = ()
    remediation: str | None = None
    """What EC2 advises for the performance check, such as `reboot`."""

    @property
    def is_only_slow(self) -> bool:
        return self.failing == (PERFORMANCE,)

    def series(self) -> Series:
        return Series(digest("status", self.failing))

    def is_urgent(self) -> bool:
        return True


class Source(StrEnum):
    """Where a read looked."""

    POSTED = "posted"  # GetConsoleOutput's default mode
    LATEST = "latest"
    STREAMS = "streams"  # the logs that the node shipped
    SAVED = "saved"  # a file


class Refusal(StrEnum):
    """Why a read brought nothing."""

    DENIED = "denied"
    UNSUPPORTED = "unsupported"
    SKIPPED = "skipped"  # others needed the budget more
    FAILED = "failed"  # the only one that another try may mend


class Read(InstanceFact, frozen=True, kw_only=True, tag="read"):
    """One look at the console or the node's own logs. An empty one has no `reading`."""

    source: Source
    life_at: float | None = None
    """A time in the life that it was made for, which may have ended before the read."""
    updated: float | None = None
    """When the text last changed, by its keeper's account."""
    reading: Annotated[Reading | None, VERBATIM] = None
    """Made from text that was redacted already."""
    key: Id | None = None
    """The object that holds the redacted text, if it was kept."""
    refusal: Refusal | None = None
    outdated: bool = False
    """Another rule set than today's made the reading. `conclude` sets it."""
    recurring: bool = False
    """It is one more of many, of a node that is in service."""

    def series(self) -> Series | None:
        if not self.recurring:
            return None
        rule = self.reading and self.reading.finding and self.reading.finding.rule
        return Series(digest("read", self.source, self.refusal, rule), kept=_MOST_TRIES, last_minutes=_MOST_TRIES)

    @property
    def passed(self) -> bool:
        return self.reading is not None and self.reading.passed


class SampleWanted(InstanceFact, frozen=True, kw_only=True, tag="sample-wanted"):
    """Its pool has no baseline, so its console is worth a read while it runs."""

    def series(self) -> Series:
        return Series("sample-wanted")


class SavedRead(Read, frozen=True, kw_only=True, tag="saved-read"):
    """A log that a command was given. It is never stored."""

    source: Source = Source.SAVED
    case_id: Id
    """For a case that has no other kind of fact."""
    name: Id | None = None
    """The node's, where the file gives it."""
    filed_under: Id | None = None
    """The subject that it tells of, if not its instance."""

    def subjects(self) -> tuple[str, ...]:
        return (self.filed_under,) if self.filed_under else super().subjects()


class HardwareLine(InstanceFact, frozen=True, kw_only=True, tag="complaint"):
    """A line that the node itself shipped and that the rules should judge: an Xid, a machine check."""

    group: Id
    """Empty for a line of its console."""
    evidence: Evidence
    name: Id | None = None
    """The node's name, where it logs under it."""
    rule: Id | None = None
    """The rule that made it worth keeping, which tells a new fault from a repeat."""
    in_burst: bool = False
    """It shows a fault only beside the lines around it."""

    def series(self) -> Series:
        return Series(digest("hardware", self.rule, self.in_burst), BURST_LINES if self.in_burst else 5, quiet=True)

    def is_urgent(self) -> bool:
        return True


class CleanBoot(InstanceFact, frozen=True, kw_only=True, tag="clean-boot"):
    """The console that showed a fault now shows a later boot, without it."""


class GpuNamed(InstanceFact, frozen=True, kw_only=True, tag="gpu-named"):
    """A line in which the driver gave a GPU's UUID, or the serial of the last one."""

    gpu: GpuName

    def series(self) -> Series:
        return Series(digest("gpu", self.gpu), quiet=True)

    def patience(self, waits: Waits) -> float:
        return inf


class Faulted(InstanceFact, frozen=True, kw_only=True, tag="faulted"):
    """A case has a fault. It is filed where the node's jobs, and its GPU's next instance, look for it."""

    name: Id
    case_id: Id

    def subjects(self) -> tuple[str, ...]:
        return (Subject.FAULTY.of(self.name),)


def faulted(name: str, lookup: Lookup, until: float | None = None) -> list[Faulted]:
    """The last faults of the nodes or the GPU of that name, oldest first."""
    return only(Faulted, lookup(Subject.FAULTY.of(name), until=until, last=_LAST_FAULTS))


class ReservationEnding(Fact, frozen=True, kw_only=True, tag="reservation-ending"):
    """EC2 will soon terminate the instances of a Capacity Block."""

    reservation_id: Id
    text: str

    def subjects(self) -> tuple[str, ...]:
        return (Subject.RESERVATION.of(self.reservation_id),)
