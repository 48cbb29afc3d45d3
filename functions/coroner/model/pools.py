"""What a pool's healthy nodes have shown beside their lines: what they were launched from, and how long they took."""

from collections.abc import Iterable, Sequence

from coroner.model.base import Record
from coroner.model.baselines import QUORUM
from coroner.model.identity import Role


class GoodLaunches(Record, frozen=True, kw_only=True, omit_defaults=True):
    """For each `image=ID` and `launch_template_version=N`, when the last node that had it and was well was launched."""

    queue: str | None = None
    compute_resource: str | None = None
    role: Role | None = None
    started: dict[str, float] = {}
    """Of the nodes that came into service."""
    ended: dict[str, float] = {}
    """Of those that also ended well."""


class Join(Record, frozen=True, kw_only=True, omit_defaults=True):
    """One node's way into its cluster."""

    instance_id: str
    at: float
    seconds: float
    waits: dict[str, float] = {}
    """By the hash of its template, the most seconds for which each step may have been silent, if it was seen to be."""


class Pace(Record, frozen=True, kw_only=True):
    """How long a pool's slower healthy nodes take, in seconds: to join, and at one step."""

    node_count: int
    bootstrap: float
    step: float
    """Zero if they were not seen to wait there."""


def pace_at(step: str, joins: Sequence[Join]) -> Pace | None:
    """None with too few nodes. As with a line, a time is usual once three nodes have taken it."""

    def usual(seconds: Iterable[float]) -> float:
        return sorted(seconds)[-QUORUM]

    if len(joins) < QUORUM:
        return None
    return Pace(
        node_count=len(joins),
        bootstrap=usual(each.seconds for each in joins),
        step=usual(each.waits.get(step, 0) for each in joins),
    )
