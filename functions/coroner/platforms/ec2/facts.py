"""What EC2's events say: notices, who ended an instance, and calls to launch."""

from enum import StrEnum

from coroner.model.base import digest
from coroner.model.facts import Fact, Id, Series
from coroner.model.identifiers import INSTANCE_ID
from coroner.model.instance_facts import InstanceFact
from coroner.model.launches import LaunchError, ShownTags
from coroner.model.subjects import Subject

RUN_INSTANCES = "RunInstances"
CREATE_FLEET = "CreateFleet"
START_INSTANCES = "StartInstances"
AUTO_SCALING_SERVICE = "autoscaling.amazonaws.com"
"""The launcher of every Auto Scaling group, since CloudTrail does not always say for which group a call was made."""
_CALLS_KEPT = 2


class NoticeKind(StrEnum):
    SPOT = "spot"
    MAINTENANCE = "maintenance"
    RESERVATION = "reservation"


class Notice(InstanceFact, frozen=True, kw_only=True, tag="notice"):
    """AWS gave notice that it will take the instance."""

    warned: NoticeKind
    text: str
    due: float | None = None


class TerminatedBy(InstanceFact, frozen=True, kw_only=True, tag="terminated-by"):
    """CloudTrail saw `caller` stop or terminate the instance."""

    caller: Id
    api: Id
    needs_snapshot = False


class LaunchFact(Fact, frozen=True, kw_only=True):
    launcher: Id
    """An instance id, a principal, a service, or else the log group."""

    def subjects(self) -> tuple[str, ...]:
        return (Subject.LAUNCHES.of(self.launcher),)


class LaunchCall(LaunchFact, frozen=True, kw_only=True, tag="launch-call"):
    """A call to EC2 and its answer, or a service's report of one. It succeeded if it has no errors."""

    api: Id | None = None
    """None in a service's report."""
    request_id: Id | None = None
    caller: Id | None = None
    fleet: Id | None = None
    queue: Id | None = None
    pool: Id | None = None
    """What it launched for: an Auto Scaling group, an EC2 Fleet, a node pool, a compute resource's template."""
    sources: tuple[Id, ...] = ()
    """The images and launch templates that it named."""
    types: tuple[Id, ...] = ()
    zones: tuple[Id, ...] = ()
    instance_ids: tuple[Id, ...] = ()
    node_names: tuple[Id, ...] = ()
    job_ids: tuple[Id, ...] = ()
    missing: int = 0
    """How many instances it fell short by."""
    errors: tuple[LaunchError, ...] = ()
    tags: ShownTags = ShownTags()
    """Only of a failure, and only while `watch` is set."""

    def series(self) -> Series:
        if not self.errors and (self.pool or self.fleet):
            return Series(digest(self.api, self.fleet, self.pool))
        # A caller with no pool is told apart by what it launches.
        traits = () if self.pool or self.fleet else (self.sources, self.types)
        errors = sorted({error.kind for error in self.errors})
        name = digest(
            self.api,
            self.fleet,
            self.queue,
            self.pool,
            traits,
            self.instance_ids,
            errors,
            *self.tags.request,
            *self.node_names,
            *self.job_ids,
        )
        return Series(name, kept=_CALLS_KEPT if self.errors else 1, weight=self.missing)

    def stands_alone(self) -> bool:
        return not INSTANCE_ID.fullmatch(self.launcher)  # an instance's own logs may tell of the same launch
