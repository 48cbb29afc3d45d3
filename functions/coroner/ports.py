"""What the workflows need from the world. `coroner.aws` provides it; so does the simulation."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self, TypeVar

import msgspec

from coroner.model.base import Record
from coroner.model.instance_facts import Snapshot, StatusChange
from coroner.model.logs import LogLine
from coroner.model.subscriptions import Backfill, Filter, LogGroup, Page

T = TypeVar("T")
R = TypeVar("R")


class PortError(Exception):
    """A call failed. The message names the call and AWS's reason."""


class Unavailable(PortError):
    """Throttled, timed out or failed inside AWS: worth another try. The call may have taken effect."""


class Garbled(Unavailable):
    """The reply could not be parsed."""


class Denied(PortError):
    """The role may not make the call."""


class Unsupported(PortError):
    """The target cannot do that, such as `Latest` on a Xen instance."""


class Runtime(Protocol):
    def now(self) -> float: ...

    def sleep(self, seconds: float) -> None: ...

    def each(self, work: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """The results of the work, done concurrently, in order. All of it runs before an error is raised."""


class Telemetry(Protocol):
    def warn(self, message: str, **fields: str) -> None:
        """Write to Coroner's own log, redacted."""

    def count(self, metric: str, value: float = 1, **dimensions: str) -> None: ...


class Item(Record, frozen=True, kw_only=True):
    """A table row of at most 400 KB."""

    key: str
    sort: str
    body: bytes
    format: int
    version: int = 0
    expires: int | None = None
    listing: str | None = None
    listed_at: float | None = None


class Table(Protocol):
    def get(self, keys: Sequence[tuple[str, str]]) -> list[Item]:
        """The rows that exist, in any order, read consistently."""

    def query(
        self, key: str, first: str, last: str, *, newest: int | None = None, oldest: int | None = None
    ) -> list[Item]:
        """The rows whose sort key is within the bounds, ascending, read consistently; or only so many at one end."""

    def listed(self, listing: str, since: float, until: float, *, newest_first: bool = False) -> Iterator[Item]:
        """The rows of a listing, by `listed_at`. Eventually consistent."""

    def put(self, items: Sequence[Item]) -> None: ...

    def advance(self, item: Item) -> bool:
        """Whether the row was written, which it is unless the stored one has the same version or a later one."""


class Objects(Protocol):
    @property
    def bucket(self) -> str: ...

    def put(self, key: str, text: str) -> None: ...

    def get(self, key: str) -> str | None: ...


class Wake(Record, frozen=True, kw_only=True, omit_defaults=True):
    """Asks `examine` to look at a subject. The delay is at most 900 seconds."""

    subject: str
    urgent: bool = False
    delay: int = 0
    patrol: bool = False
    """It asks only for a look at the live console, if the budget is idle."""
    first: bool = False
    """It took the other queue as well, to get ahead of a crowd. Its read is made, whichever queue that is."""


class Message(Record, frozen=True, kw_only=True):
    """What a function receives from its queue."""

    id: str
    body: str
    receives: int = 1


class Queues(Protocol):
    def send(self, wakes: Sequence[Wake]) -> None: ...

    def backlog(self, *, urgent: bool) -> int:
        """About how many wakes are ready and waiting."""


class Outgoing(Record, frozen=True, kw_only=True):
    """An event, serialized once and for all."""

    detail_type: str
    detail: str

    @classmethod
    def of(cls, detail_type: str, detail: Record) -> Self:
        return cls(detail_type=detail_type, detail=msgspec.json.encode(detail).decode())


class Bus(Protocol):
    def publish(self, events: Sequence[Outgoing]) -> None:
        """Raises unless every entry was accepted."""


class Notification(Record, frozen=True, kw_only=True):
    subject: str
    body: str
    attributes: dict[str, str] = {}

    @classmethod
    def of(cls, subject: str, body: str, **attributes: str | None) -> Self:
        """SNS refuses an empty attribute, so those are left out."""
        return cls(
            subject=subject, body=body, attributes={name: str(each) for name, each in attributes.items() if each}
        )


class Topic(Protocol):
    def notify(self, notification: Notification) -> None: ...


class Console(Record, frozen=True, kw_only=True):
    """The text is empty when EC2 has none yet, or no longer knows the instance."""

    text: str = ""
    updated: float | None = None


class Ec2(Protocol):
    def describe(self, instance_ids: Sequence[str]) -> list[Snapshot]:
        """A snapshot of each instance. One that EC2 does not know, or not yet, is left out."""

    def in_states(self, states: Sequence[str], tags: dict[str, str] | None = None) -> Iterator[Snapshot]: ...

    def in_reservation(self, reservation_id: str) -> Iterator[Snapshot]:
        """The live instances of a Capacity Reservation or a Capacity Block."""

    def running_of_types(self, patterns: Sequence[str]) -> Iterator[Snapshot]: ...

    def ended_unasked(self) -> Iterator[Snapshot]:
        """The instances that went down, or are going down, from inside or by an error of EC2's."""

    def impaired(self) -> list[StatusChange]:
        """The running instances that fail a status check."""

    def passing(self, instance_ids: Sequence[str]) -> set[str]:
        """Those of these running instances whose status checks have all been made, and passed."""

    def console(self, instance_id: str, *, latest: bool) -> Console:
        """The instance's console, from exactly one call, never retried, since each one spends the console budget."""


class QuotaValue(Record, frozen=True, kw_only=True):
    value: float
    metric: dict[str, str] = {}


class NodeLogs(Protocol):
    def tail(self, group: str, stream_prefix: str, since: float) -> list[LogLine]:
        """The newest lines of one node's streams, oldest first, from one page of results."""

    def groups(self, prefix: str) -> list[str]:
        """The names of the log groups that begin so."""


class Limits(Protocol):
    """What the account may launch, and where. Each call gives up soon, since a verdict waits for it."""

    def quota(self, code: str) -> QuotaValue: ...

    def usage(self, metric: Mapping[str, str]) -> float | None:
        """The most vCPUs that were lately in use, given the dimensions of a quota's metric."""

    def requested(self, code: str) -> float | None:
        """The value that an open request asks for."""

    def vcpus(self, instance_type: str) -> int: ...

    def zones(self, instance_type: str) -> list[str]:
        """Those that sell the type, whether or not they have any free."""


class Services(Protocol):
    def read(self, action: str, request: Mapping[str, object]) -> dict[str, Any]:
        """The reply to a call that IAM knows by this name, or an empty one if what it names does not exist."""


class LogGroups(Protocol):
    """A group that has been deleted has no filters and no lines."""

    def groups(self, prefix: str) -> Iterator[LogGroup]: ...

    def filters(self, group: str) -> list[Filter]: ...

    def put_filter(self, group: str, wanted: Filter) -> bool:
        """Whether the filter was put, in place of any of the same name. False if the group has no free slot."""

    def delete_filter(self, group: str, name: str) -> None: ...

    def read(self, group: str, pattern: str, backfill: Backfill) -> Page:
        """The next page of matching lines, oldest first."""


@dataclass(frozen=True, kw_only=True)
class Ports:
    runtime: Runtime
    telemetry: Telemetry
    table: Table
    objects: Objects
    queues: Queues
    bus: Bus
    topic: Topic
    ec2: Ec2
    node_logs: NodeLogs
    limits: Limits
    services: Services
