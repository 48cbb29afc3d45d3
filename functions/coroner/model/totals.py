"""What each case adds to its incident, and the sums."""

from coroner.model.base import Record


class Share(Record, frozen=True, kw_only=True, omit_defaults=True):
    final: bool
    at: float
    entered: float
    updated: float
    nodes: int
    jobs: int
    alarming: bool
    """It is of a kind and a time that count towards severity."""
    paged: bool = False
    """It came from an incident that had paged."""
    node_keys: tuple[int, ...] = ()
    job_keys: tuple[int, ...] = ()
    variant: int = 0
    """The hash of its fingerprint."""
    launched_at: float | None = None
    queue: str | None = None
    lifetime: int | None = None
    traits: tuple[str, ...] = ()


class Member(Record, frozen=True, kw_only=True):
    """The revision of a case that an incident has counted. One that has left the incident has no share."""

    case_id: str
    subject: str
    revision: int
    share: Share | None
    went_to: str | None = None
    """The tag of the key that it moved to."""


class Totals(Record, frozen=True, kw_only=True, omit_defaults=True):
    cases: int = 0
    nodes: int = 0
    jobs: int = 0
    """These two count a name as often as a case has it."""
    node_keys: dict[int, int] = {}
    job_keys: dict[int, int] = {}
    variants: dict[int, int] = {}
    """These three hold the number of cases that have a hash, for as many hashes as fit."""
    ongoing: int = 0
    """The cases that are not final."""
    alarming_final: int = 0
    alarming_nodes: dict[int, int] = {}
    """Those that have not paged, by the minute in which they failed. Only the latest minutes are kept."""
    alarming_keys: dict[int, dict[int, int]] = {}
    paged_nodes: int = 0
    went_to: dict[str, int] = {}
    """By the tag of their new key, how many nodes moved out."""
    queues: dict[str, int] = {}
    lifetimes: dict[int, int] = {}
    traits: dict[str, int] = {}
    """Each of these three holds the number of cases that have a value."""
    first_launches: dict[str, float] = {}
    """By trait, for the images and template versions."""
    first_seen: float = 0
    last_seen: float = 0
    joined_at: float = 0
    active_at: float = 0
    """A case that leaves does not take these times with it."""
    sample: tuple[Member, ...] = ()
