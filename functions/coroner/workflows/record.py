"""Files facts, then wakes the subjects whose cases they may change."""

from collections.abc import Sequence

from coroner.cases.suspicion import suspect_death
from coroner.model.facts import Fact
from coroner.model.identity import Clues
from coroner.model.instance_facts import (
    DEAD,
    DYING,
    Snapshot,
    StateChange,
)
from coroner.model.subjects import Subject, split
from coroner.ports import Wake
from coroner.workflows.context import Context
from coroner.workflows.wakes import needed
from coroner.workflows.windows import reopen


def record(context: Context, facts: Sequence[Fact]) -> None:
    """Safe to repeat, and to fail halfway: the caller's message is acknowledged only after it returns."""
    ports = context.ports
    facts = context.facts.file(facts, ports.runtime.each)

    late = context.now() - context.settings.waits.log_lag / 3
    asks = [
        (ask, fact)
        for each in context.registry.platforms
        if (ask := each.instances_touched)
        for fact in facts
        if isinstance(fact, each.facts)
    ]
    touched = ports.runtime.each(lambda pair: pair[0](pair[1], context.facts.lookup, pair[1].at < late), asks)
    woken = [(subject, fact) for fact in facts for subject in _woken_by(context, fact)]
    woken += [(Subject.INSTANCE.of(each), fact) for (_, fact), ids in zip(asks, touched, strict=True) for each in ids]
    reopen(context, [(subject, fact.at) for subject, fact in woken])
    urgent = {subject for subject, fact in woken if _is_urgent(context, fact)}
    if wakes := [Wake(subject=subject, urgent=subject in urgent) for subject in dict(woken)]:
        ports.queues.send(needed(context, wakes, woken))


def _woken_by(context: Context, fact: Fact) -> list[str]:
    if isinstance(fact, StateChange | Snapshot) and fact.state not in DYING | DEAD and not _is_followed(context, fact):
        return []
    kinds = (Subject.INSTANCE, Subject.LAUNCHES, Subject.RESERVATION, *context.registry.monitors)
    return [subject for subject in fact.subjects() if split(subject)[0] in kinds]


def _is_urgent(context: Context, fact: Fact) -> bool:
    if isinstance(fact, Snapshot) and not fact.alive:
        return suspect_death(fact.shutdown, (fact.changed_at or fact.at) - fact.launched_at, context.settings.waits)
    return fact.is_urgent()


def _is_followed(context: Context, fact: Fact) -> bool:
    """Whether it shows a new node whose launch no platform tells of."""
    return (
        isinstance(fact, Snapshot)
        and fact.at < fact.launched_at + context.settings.waits.give_up
        and context.registry.identify(Clues(tags=fact.tags)).followed
    )
