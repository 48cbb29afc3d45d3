"""An incident: failures that share a cause in one fleet, and the outage that they led to."""

from math import inf

from coroner.model.base import OpenEnum, Record, Timestamp
from coroner.model.cases import Summary
from coroner.model.causes import Action, Cause, Stage
from coroner.model.events import Event
from coroner.model.findings import Evidence
from coroner.model.identity import Role


class Severity(OpenEnum):
    """Whether to wake somebody."""

    PAGE = "page"
    TICKET = "ticket"
    INFO = "info"


class IncidentKind(OpenEnum):
    """What the incident is about. One of failures takes the kind of the outage that they led to."""

    FAILURES = "failures"
    PROTECTED_MODE = "protected-mode"
    DAEMON_SILENT = "clustermgtd-silent"


class IncidentStatus(OpenEnum):
    """`quiet` means that failures have stopped and nothing confirms a recovery."""

    OPEN = "open"
    QUIET = "quiet"
    SUPERSEDED = "superseded"
    MERGED = "merged"
    RESOLVED = "resolved"


class IncidentChange(OpenEnum):
    """Why a revision was published. Only `opened` and `escalated` should ring a pager."""

    OPENED = "opened"
    ESCALATED = "escalated"
    UPDATED = "updated"
    QUIET = "quiet"
    SUPERSEDED = "superseded"
    MERGED = "merged"
    RESOLVED = "resolved"


class Variant(Record, frozen=True, kw_only=True):
    """The cases of an incident that have one fingerprint, and what one of them says."""

    fingerprint: str | None = None
    case_count: int
    case_id: str
    message: str


class OtherFailures(Record, frozen=True, kw_only=True):
    """Another incident of the fleet, whose nodes counted towards a page."""

    id: str
    cause: Cause
    node_count: int


class FleetChange(Record, frozen=True, kw_only=True):
    """What was new about the failed nodes: their `image`, their `launch-template-version`, or a `cluster-update`."""

    name: str
    first_bad: str | None = None
    last_good: str | None = None
    time: Timestamp
    """Of the update, or of the first failed launch that had the new value."""
    last_good_time: Timestamp | None = None
    """When a node that was well was last launched without it."""


class Trait(Record, frozen=True, kw_only=True):
    """Something that the failed nodes share, beside the commonest other value in their fleet."""

    name: str
    value: str
    failed: int
    total: int
    other_value: str | None = None
    other_failed: int | None = None
    other_total: int | None = None


class Incident(Record, frozen=True, kw_only=True):
    id: str
    revision: int = 0
    """The number of events sent. The counts move on between them."""
    change: IncidentChange | None = None
    kind: IncidentKind = IncidentKind.FAILURES
    status: IncidentStatus = IncidentStatus.OPEN
    severity: Severity
    fleet: str | None = None
    cause: Cause
    stage: Stage | None = None
    role: Role | None = None
    fingerprint: str | None = None
    """That of its commonest variant."""
    rule: str | None = None
    node_count: int = 0
    case_count: int = 0
    job_count: int = 0
    variant_count: int = 0
    announced_count: int = 0
    announced_variants: int = 1
    after: float = 0
    """Cases that entered at this time or before belong to the key's previous incident."""
    opened_at: float = 0
    joined_at: float = 0
    """When its first case entered, and its last."""
    first_seen: float
    last_seen: float
    active_at: float
    """When a case last joined it or changed."""
    ongoing: bool = False
    """A case of it is not final: a node is still sick, a launch still failing, or a console still to come."""
    queues: tuple[str, ...] = ()
    longest_life: int = 0
    in_common: tuple[Trait, ...] = ()
    what_changed: tuple[FleetChange, ...] = ()
    variants: tuple[Variant, ...] = ()
    also_failing: tuple[OtherFailures, ...] = ()
    message: str
    """What one of its cases says."""
    evidence: tuple[Evidence, ...] = ()
    remedy: str
    outage_remedy: str | None = None
    """The part of the remedy that brings a cluster back."""
    outage_at: float | None = None
    """When the last outage that it held began, or last spread."""
    outage_queues: tuple[str, ...] = ()
    action: Action
    case_ids: tuple[str, ...] = ()
    """A sample."""
    resolution: str | None = None
    merged_into: str | None = None
    merged_from: tuple[str, ...] = ()
    muted: bool = False
    """Its last change was not told to anybody."""
    page_held: bool | None = None
    """A mute has held back its page. In a row that does not say, any mute may have."""

    @property
    def has_paged(self) -> bool:
        return self.severity == Severity.PAGE and not (self.muted if self.page_held is None else self.page_held)


class LastPage(Record, frozen=True, kw_only=True):
    """A fleet's last page, which answers for all that had failed there by then."""

    incident_id: str = ""
    at: float = 0


class Effect(Record, frozen=True, kw_only=True):
    """Failures that an outage itself causes. Without a stage, it is those of any."""

    cause: Cause
    stage: Stage | None = None
    since: float
    until: float = inf


class Outage(Record, frozen=True, kw_only=True):
    """A fleet has stopped working, by its platform's account."""

    fleet: str | None
    kind: IncidentKind
    since: float
    queues: tuple[str, ...] = ()
    """Those that it stops, if not all."""
    cause: Cause
    members: list[Summary]
    """The cases behind it."""
    effects: tuple[Effect, ...] = ()
    message: str
    remedy: str
    evidence: tuple[Evidence, ...] = ()


class IncidentEvent(Event, frozen=True, kw_only=True):
    """`Incident Opened`, `Incident Updated` and `Incident Resolved`. The highest revision wins."""

    incident_id: str
    revision: int
    change: IncidentChange | None = None
    account: str | None = None
    region: str | None = None
    kind: IncidentKind
    status: IncidentStatus
    severity: Severity
    cause: Cause
    stage: Stage | None = None
    role: Role | None = None
    fingerprint: str | None = None
    node_count: int
    case_count: int
    job_count: int
    first_seen: Timestamp
    last_seen: Timestamp
    in_common: tuple[Trait, ...] = ()
    what_changed: tuple[FleetChange, ...] = ()
    variant_count: int = 0
    variants: tuple[Variant, ...] = ()
    also_failing: tuple[OtherFailures, ...] = ()
    evidence: tuple[Evidence, ...] = ()
    remedy: str
    action: Action
    case_ids: tuple[str, ...] = ()
    merged_into: str | None = None
    merged_from: tuple[str, ...] = ()


class Mute(Record, frozen=True, kw_only=True):
    """Silences the messages, and not the events, of the incidents that match."""

    until: float
    fleet: str | None = None
    cause: str | None = None
