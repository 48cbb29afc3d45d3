"""Asks for a few live consoles of each pool that has no baseline because its nodes never end."""

from coroner.model.base import DAY
from coroner.model.baselines import QUORUM, pool_id
from coroner.model.facts import only
from coroner.model.identity import Clues
from coroner.model.instance_facts import SampleWanted, Snapshot
from coroner.model.subjects import Subject
from coroner.storage.baselines import baseline_rows
from coroner.storage.status import is_due
from coroner.workflows.context import Context
from coroner.workflows.snapshots import record_instances


def find_samples(context: Context) -> None:
    now, waits = context.now(), context.settings.waits
    if not (context.settings.capture_console and is_due(context.store, "samples", waits.give_up)):
        return
    pools: dict[tuple[str, str | None], list[Snapshot]] = {}
    for seen in context.ports.ec2.in_states(["running"]):
        identity = context.registry.identify(Clues(tags=seen.tags))
        # One that has lasted so long is past its bootstrap, and was not replaced for failing it.
        if identity.fleet and seen.launched_at < now - waits.give_up and context.settings.watches(seen.tags):
            pools.setdefault((pool_id(identity), seen.image), []).append(seen)
    wanted = [
        each for key, running in pools.items() if len(running) >= QUORUM for each in _samples(context, *key, running)
    ]
    if wanted:
        record_instances(
            context, wanted, {each.instance_id: [SampleWanted(at=now, instance_id=each.instance_id)] for each in wanted}
        )


def _samples(context: Context, pool: str, image: str | None, running: list[Snapshot]) -> list[Snapshot]:
    """The youngest few that have not been asked lately, if the baseline is missing or stale."""
    baseline, now = baseline_rows(context.store, pool, image)[0].value, context.now()
    if baseline.usable and not baseline.is_stale(now, context.settings.retention_days):
        return []
    youngest = sorted(running, key=lambda each: (-each.launched_at, each.instance_id))[: QUORUM + 1]
    return [
        each
        for each in youngest
        if not only(SampleWanted, context.facts.lookup(Subject.INSTANCE.of(each.instance_id), since=now - DAY))
    ]
