"""What EC2 says of an instance, and what Coroner read from it."""

from enum import StrEnum

from coroner.model.facts import Fact
from coroner.model.findings import Evidence, Reading
from coroner.model.subjects import Subject

DYING = frozenset({"stopping", "shutting-down"})
DEAD = frozenset({"stopped", "terminated"})
STOPPING_OR_STOPPED = frozenset({"stopping", "stopped"})
TERMINATING_OR_TERMINATED = frozenset({"shutting-down", "terminated"})


class InstanceFact(Fact, frozen=True, kw_only=True):
    instance_id: str

    def subjects(self) -> tuple[str, ...]:
        return (Subject.INSTANCE.of(self.instance_id),)


class StateChange(InstanceFact, frozen=True, kw_only=True, tag="state-change"):
    state: str


class Snapshot(InstanceFact, frozen=True, kw_only=True, tag="snapshot"):
    """DescribeInstances at one moment."""

    state: str
    launched_at: float
    changed_at: float | None = None
    """The time in StateTransitionReason, where it has one."""
    reason_code: str | None = None
    reason_message: str | None = None
    type: str | None = None
    zone: str | None = None
    image: str | None = None
    subnet: str | None = None
    address: str | None = None
    lifecycle: str = "on-demand"
    reservation_id: str | None = None
    tags: dict[str, str] = {}

    @property
    def alive(self) -> bool:
        return self.state not in DYING and self.state not in DEAD


class Addressed(InstanceFact, frozen=True, kw_only=True, tag="addressed"):
    """The instance held a private address from `at` on."""

    address: str

    def subjects(self) -> tuple[str, ...]:
        return (Subject.ADDRESS.of(self.address),)


class Warned(StrEnum):
    SPOT = "spot"
    MAINTENANCE = "maintenance"
    RESERVATION = "reservation"


class Notice(InstanceFact, frozen=True, kw_only=True, tag="notice"):
    """AWS said that it will take the instance."""

    warned: Warned
    text: str
    due: float | None = None


class ReservationEnding(Fact, frozen=True, kw_only=True, tag="reservation-ending"):
    reservation_id: str
    text: str

    def subjects(self) -> tuple[str, ...]:
        return (Subject.RESERVATION.of(self.reservation_id),)


class TerminatedBy(InstanceFact, frozen=True, kw_only=True, tag="terminated-by"):
    """CloudTrail saw `caller` stop or terminate the instance."""

    caller: str
    api: str


class StatusChange(InstanceFact, frozen=True, kw_only=True, tag="status-change"):
    """The EC2 status checks that fail from `at` on: none, once it has recovered."""

    failing: tuple[str, ...] = ()


class Source(StrEnum):
    """Where a read looked."""

    POSTED = "posted"  # GetConsoleOutput's default mode
    LATEST = "latest"
    STREAMS = "streams"  # the logs that the node shipped


class Refusal(StrEnum):
    """Why a read brought nothing."""

    DENIED = "denied"
    UNSUPPORTED = "unsupported"
    FAILED = "failed"  # the only one that another try may mend


class Read(InstanceFact, frozen=True, kw_only=True, tag="read"):
    """One look at the console or the node's own logs. An empty one has no `reading`."""

    source: Source
    life_at: float | None = None
    """A time in the life that it was made for, which may have ended before the read."""
    updated: float | None = None
    """When the text last changed, by its keeper's account."""
    reading: Reading | None = None
    key: str | None = None
    """The object that holds the redacted text, if it was kept."""
    refusal: Refusal | None = None

    @property
    def passed(self) -> bool:
        return self.reading is not None and self.reading.passed


class Complaint(InstanceFact, frozen=True, kw_only=True, tag="complaint"):
    """A line that the node itself shipped and that the rules should judge: an Xid, a machine check."""

    group: str
    evidence: Evidence
    name: str | None = None
    """The Slurm name, where the node logs under it."""
    rule: str | None = None
    """The rule that made it worth keeping, which tells a new fault from a repeat."""
