"""What `conclude` is given beside the facts, and what it gives."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from coroner.cases.lives import Life
from coroner.cases.reads import PlannedRead
from coroner.logscan.catalogue import Catalogue
from coroner.model.cases import Case
from coroner.model.launches import ShownTags
from coroner.model.registry import Registry
from coroner.model.settings import Settings


@dataclass(frozen=True)
class Setup:
    registry: Registry
    load_catalogue: Callable[[], Catalogue]
    settings: Settings = field(default_factory=Settings)
    bucket: str | None = None
    """Where consoles are kept, if they are."""

    @cached_property
    def catalogue(self) -> Catalogue:
        """The rules, loaded when first needed: a launcher with no failures needs none."""
        return self.load_catalogue()


@dataclass
class Conclusion:
    cases: list[Case] = field(default_factory=list)
    lives: list[Life] = field(default_factory=list)
    reads: list[tuple[PlannedRead, Life]] = field(default_factory=list)
    looks: list[float] = field(default_factory=list)
    """Times at which a verdict may change with no new fact."""
    tags: dict[str, set[ShownTags]] = field(default_factory=dict)
    """By the id of a launch case, what its failures show of their instances' tags."""
    needed_from: float | None = None
    """A later `since` that would have given the same, for a launcher with many facts."""
    settled: float = 0
    """A later `start` that will give the same, unless an older fact arrives."""

    def read_due(self, now: float) -> tuple[PlannedRead, Life] | None:
        return next((read for read in self.reads if read[0].due <= now), None)
