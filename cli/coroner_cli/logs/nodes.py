"""A node, for the purpose of reading its logs: one instance, and the times that are of interest."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import inf
from typing import NamedTuple

from coroner.cases.lives import Life, lives_of
from coroner.model.facts import Fact, Found
from coroner.model.identifiers import hostname_of
from coroner.model.identity import Clues, Role
from coroner.model.instance_facts import Source
from coroner.model.lifecycle import NodeReport
from coroner.model.logs import StreamName
from coroner.model.sequences import distinct
from coroner.model.subjects import Subject
from coroner.platforms import registry

HEAD = "head"
LATE = 600
"""How long after its time a line may arrive. The agent starts minutes into a boot, then ships what came before."""


class Period(NamedTuple):
    since: float = 0
    until: float = inf

    def holds(self, at: float) -> bool:
        return self.since <= at <= self.until

    def within(self, other: "Period") -> "Period":
        return Period(max(self.since, other.since), min(self.until, other.until))


class Turn(NamedTuple):
    """The time for which a job's attempt had the node."""

    window: Period
    attempt: int


class ConsoleCopy(NamedTuple):
    """One stored copy of a console."""

    key: str
    launched_at: float | None
    written_at: float


@dataclass(frozen=True, slots=True)
class LogNode:
    instance_id: str
    name: str | None = None
    cluster: str | None = None
    queue: str | None = None
    group: str | None = None
    prefixes: tuple[str, ...] = ()
    """What the names of its streams may begin with, the likeliest first."""
    other_prefixes: tuple[str, ...] = ()
    """Those of further streams, which share none with the first."""
    launched_at: float | None = None
    """Of its latest life, like `died_at`."""
    died_at: float | None = None
    consoles: tuple[ConsoleCopy, ...] = ()
    turns: tuple[Turn, ...] = ()
    """Empty unless the target is a job."""

    @property
    def title(self) -> str:
        return self.name or self.instance_id

    @property
    def window(self) -> Period:
        return Period(self.turns[0].window.since, self.turns[-1].window.until) if self.turns else Period()

    def attempt_at(self, at: float) -> int | None:
        for window, attempt in reversed(self.turns):
            if window.holds(at):
                return attempt
        return None

    def may_write_after(self, at: float) -> bool:
        return min(self.window.until, (self.died_at or inf) + LATE) >= at


@lru_cache(maxsize=1024)
def parse_stream(stream: str) -> StreamName:
    return registry().stream_name(stream)


def node_from(instance_id: str, facts: Sequence[Fact]) -> LogNode:
    """The node, from the instance's own facts alone, so that it costs one query."""

    def own(subject: str, **_: object) -> Found:
        return Found(facts if subject == Subject.INSTANCE.of(instance_id) else ())

    lives = lives_of(instance_id, own, registry())
    if not lives:
        return LogNode(instance_id)
    node = next((life.node for life in reversed(lives) if life.node.log_group or life.node.name), NodeReport())
    tags = {key: value for life in lives for key, value in (*life.node.tags.items(), *life.tags.items())}
    identity = registry().identify(Clues(tags=tags, log_group=node.log_group, node_name=node.name))
    return LogNode(
        instance_id=instance_id,
        name=node.name or (HEAD if identity.role == Role.HEAD else None),
        cluster=identity.fleet,
        queue=identity.queue or identity.role,
        group=node.log_group,
        prefixes=_prefixes(lives, node.name),
        other_prefixes=node.other_prefixes,
        launched_at=lives[-1].started_at,
        died_at=lives[-1].died_at,
        consoles=tuple(dict.fromkeys(console for life in lives for console in _consoles(life))),
    )


def _prefixes(lives: Sequence[Life], name: str | None) -> tuple[str, ...]:
    """The likely prefixes of its streams: the host's name at the agent's setup, which depends on subnet and image."""
    instance_id = lives[0].instance_id
    addresses = [life.snapshot.address for life in lives if life.snapshot and life.snapshot.address]
    hosts = [*map(hostname_of, addresses), name, instance_id]
    prefixes = [*(life.node.stream_prefix for life in lives), *(f"{host}.{instance_id}." for host in hosts if host)]
    return distinct(prefixes)


def _consoles(life: Life) -> list[ConsoleCopy]:
    copies: dict[str, ConsoleCopy] = {}
    for read in sorted(life.reads, key=lambda read: read.updated or read.at):
        if read.key and read.source != Source.STREAMS:
            written_at = min(read.updated or read.at, life.gone_at or inf)
            copies.setdefault(read.key, ConsoleCopy(read.key, life.started_at, written_at))
    return list(copies.values())
