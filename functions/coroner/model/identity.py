"""Which fleet a node or a launch belongs to, and the clues from which platforms tell."""

from collections.abc import Callable, Mapping

from coroner.model.base import OpenEnum, Record


class Role(OpenEnum):
    """A node that runs no jobs, and so says nothing of the health of those that do."""

    HEAD = "head"
    LOGIN = "login"


class Clues(Record, frozen=True, kw_only=True):
    tags: Mapping[str, str] = {}
    log_group: str | None = None
    node_name: str | None = None
    caller_role: str | None = None
    """The ARN of the role that asked for a launch."""
    launch_template: str | None = None


class Identity(Record, frozen=True, kw_only=True):
    """What is not known is None."""

    fleet: str | None = None
    queue: str | None = None
    compute_resource: str | None = None
    pool: str | None = None
    """What a launch was for. A failure and a later success must agree on it."""
    launch_template_version: str | None = None
    role: Role | None = None
    followed: bool = False
    """No platform tells of its launch or its failure, so it is examined while it is new."""
    pool_tags: tuple[tuple[str, str], ...] = ()
    """The tags that all the instances of its pool have, the fleet's first."""


Identify = Callable[[Clues], Identity]
