"""An instance as a timeline, so that any moment of it can be asked about, in any order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import inf

Output = Sequence[tuple[float, str]]
"""Console text in pieces, each with the seconds after the start at which it is written."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Machine:
    """What is launched. Many instances can share one."""

    tags: Mapping[str, str] = field(default_factory=dict)
    type: str = "c6i.2xlarge"
    zone: str = "us-east-1a"
    image: str = "ami-0a1b2c3d4e5f60718"
    subnet: str = "subnet-0f1e2d3c4b5a69788"
    lifecycle: str | None = None
    """`spot` or `capacity-block`; on-demand instances have none."""
    reservation_id: str | None = None
    nitro: bool = True
    output: Output = ()
    """With none, and no last words, the console never appears."""
    head_only: bool = False
    """The posted console holds the start of the text instead of its end."""


@dataclass(slots=True, kw_only=True)
class Life:
    """From a start to a stop or a termination. What has not happened is at infinity."""

    started_at: float
    output: Output
    boot_posted_at: float
    latest_lag: float
    dying_at: float = inf
    dead_at: float = inf
    last_words: str = ""
    final_posted_at: float = inf
    blank_gap: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Change:
    at: float
    shown_at: float
    """When DescribeInstances catches up with it."""
    state: str
    life: Life
    reason: tuple[str, str] | None = None
    """StateReason's code and message."""
    requested_at: float | None = None


@dataclass(slots=True, kw_only=True)
class Instance:
    id: str
    machine: Machine
    address: str
    changes: list[Change] = field(default_factory=list)
    lives: list[Life] = field(default_factory=list)
    checks: list[tuple[float, tuple[str, ...]]] = field(default_factory=list)
    """The status checks that fail from each time on."""
    later_tags: list[tuple[float, Mapping[str, str]]] = field(default_factory=list)
    address_gone_at: float = inf
    tags_gone_at: float = inf
    forgotten_at: float = inf

    def shown(self, now: float) -> Change | None:
        """The state that DescribeInstances gives, which may be behind the truth."""
        if now < self.forgotten_at:
            for change in reversed(self.changes):
                if change.shown_at <= now:
                    return change
        return None

    def tags(self, now: float) -> Mapping[str, str]:
        if now >= self.tags_gone_at:
            return {}
        later = {key: value for at, tags in self.later_tags if at <= now for key, value in tags.items()}
        return {**self.machine.tags, **later} if later else self.machine.tags

    def failing(self, now: float, life: Life) -> tuple[float, tuple[str, ...]]:
        """Since when the instance fails status checks, and which. A new life starts with none."""
        for since, checks in reversed(self.checks):
            if life.started_at <= since <= now:
                return since, checks
        return life.started_at, ()
