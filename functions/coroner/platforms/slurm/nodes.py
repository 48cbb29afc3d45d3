"""Joins what the cluster logged about a Slurm name to one life of an instance. What is ambiguous stays unjoined."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from math import inf

from coroner.model.facts import Fact, Found, Lookup, only
from coroner.model.instance_facts import Addressed, HardwareLine
from coroner.model.lifecycle import LifeFacts
from coroner.model.stretches import stretches_of
from coroner.model.subjects import Subject
from coroner.platforms.slurm.facts import (
    Binding,
    JobLostNode,
    MessageKind,
    NodeMessage,
    SlurmSubject,
)

NOTICED_WITHIN = 600  # Slurm takes SlurmdTimeout, and clustermgtd a loop, to miss a dead node
SAME_LOOP = 120  # clustermgtd says why a static node failed only after it has replaced it
_SILENCE = 6  # messages between a node's going silent and its return, at the most
_RECOVERED_BY_JOINING = {
    MessageKind.NOT_RESPONDING,
    MessageKind.UNHEALTHY,
    MessageKind.REGISTRATION_FAILED,
    MessageKind.BOOTSTRAP_TIMEOUT,
}


@dataclass(frozen=True)
class SlurmLife:
    """One life as the cluster saw it."""

    group: str
    manager: str | None
    name: str | None
    address: str | None
    hostname: str | None
    bound_at: float | None
    """When it was launched for its name, if that was seen."""
    since: float
    reboots: tuple[float, ...]
    messages: tuple[NodeMessage, ...]
    losses: tuple[JobLostNode, ...]

    def messages_of(self, *kinds: MessageKind) -> list[NodeMessage]:
        return [message for message in self.messages if message.kind in kinds]


def node_of(life: LifeFacts) -> SlurmLife | None:
    own, lookup, launched_at, died_at = life.facts, life.lookup, life.launched_at, life.died_at
    address = life.snapshot.address if life.snapshot else None
    bindings = sorted(only(Binding, own), key=lambda binding: (not binding.at_launch, binding.at))
    binding = next(iter(bindings), None)
    messages = only(NodeMessage, own)
    until = None if died_at is None else died_at + NOTICED_WITHIN
    faults = {line.rule: line.at for line in only(HardwareLine, own)}
    moments = [*life.moments, *faults.values(), died_at or 0]
    if binding is None and address and launched_at is not None:
        messages += _by_address(address, launched_at, until, moments, lookup)
    mentions: list[Binding | NodeMessage | HardwareLine] = [
        *bindings,
        *messages,
        *(line for line in only(HardwareLine, own) if line.group),
    ]
    if not mentions:
        return None

    group = mentions[0].group
    name = next(filter(None, (fact.name for fact in mentions)), None)
    address = next(filter(None, [*(each.address for each in bindings), address]), None)
    bound_at = binding.at if binding and binding.at_launch else None
    since = bound_at or launched_at or min(fact.at for fact in mentions)
    named, rebound_at = _by_name(group, name, since, until, {each.instance_id for each in bindings}, moments, lookup)
    messages += [message for message in only(NodeMessage, named) if _is_about(message, address, rebound_at)]
    messages = sorted(set(messages), key=lambda message: (message.at, message.kind, message.evidence.text))

    joins = [
        each.at for each in messages if each.kind == MessageKind.JOINED and (died_at is None or each.at <= died_at)
    ]
    recovered = max(joins, default=0)
    return SlurmLife(
        group=group,
        manager=binding.manager if binding else None,
        name=name,
        address=address,
        hostname=next(filter(None, (each.hostname for each in bindings)), None),
        bound_at=bound_at,
        since=since,
        reboots=_reboots(messages, min(joins, default=inf) + SAME_LOOP if bound_at else 0, died_at or inf),
        messages=tuple(each for each in messages if each.at >= recovered or each.kind not in _RECOVERED_BY_JOINING),
        losses=tuple(loss for loss in only(JobLostNode, named) if recovered <= loss.at <= rebound_at),
    )


def _reboots(messages: Sequence[NodeMessage], since: float, until: float) -> tuple[float, ...]:
    """When the node rebooted. Slurm logs the same for a first registration, and when a silent node answers."""
    returns = [each for each in messages if each.kind in (MessageKind.REBOOTED, MessageKind.NOT_RESPONDING)]
    reboots = [
        each.at
        for before, each in zip([None, *returns], returns, strict=False)
        if each.kind == MessageKind.REBOOTED and not (before and before.kind == MessageKind.NOT_RESPONDING)
    ]
    return tuple(at for at in reboots if since < at <= until)


def _by_address(
    address: str, since: float, until: float | None, moments: Collection[float], lookup: Lookup
) -> list[NodeMessage]:
    stretches = stretches_of(Subject.ADDRESS.of(address), lookup, lambda fact: True, since, until, moments)
    facts = [fact for stretch in stretches for fact in stretch]
    reused_at = min((fact.at for fact in only(Addressed, facts) if fact.at > since), default=inf)
    messages = [message for message in only(NodeMessage, facts) if message.at < reused_at]
    # Two networks can use one address.
    return messages if len({(message.group, message.name) for message in messages}) == 1 else []


def _by_name(
    group: str,
    name: str | None,
    since: float,
    until: float | None,
    ids: set[str],
    moments: Collection[float],
    lookup: Lookup,
) -> tuple[list[Fact], float]:
    """The facts about the name, and when it passed to another instance."""
    if name is None:
        return [], inf

    def in_cluster(fact: Fact) -> bool:
        return isinstance(fact, Binding | NodeMessage | JobLostNode) and fact.group == group

    later = stretches_of(SlurmSubject.BINDINGS.of(name), lookup, in_cluster, since, until)
    others = [
        each.at
        for stretch in later
        for each in only(Binding, stretch)
        if each.instance_id not in ids and each.at_launch
    ]
    stretches = stretches_of(SlurmSubject.NODE.of(name), lookup, in_cluster, since, until, moments)
    facts = dict.fromkeys(fact for stretch in stretches for fact in _sure(stretch))
    return sorted(facts, key=lambda fact: fact.at), min(others, default=inf)


def _sure(stretch: Found) -> list[Fact]:
    """The stretch, less a reboot at its start that may only be the end of a silence that went unread."""
    start = only(NodeMessage, stretch[:_SILENCE]) if stretch.cut else []
    return [fact for fact in stretch if fact not in [each for each in start if each.kind == MessageKind.REBOOTED]]


def _is_about(message: NodeMessage, address: str | None, rebound_at: float) -> bool:
    if message.address and address:
        return message.address == address and message.at <= rebound_at + SAME_LOOP
    return message.at <= rebound_at
