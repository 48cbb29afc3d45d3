"""What was new about an incident's nodes: an image, a launch template version, or an update of their fleet."""

from collections.abc import Iterator, Sequence

from coroner.incidents.traits import SHARED, VERSIONS, versions_of
from coroner.model.base import DAY, epoch, iso
from coroner.model.cases import Case
from coroner.model.causes import Action, Outcome, Stage
from coroner.model.events import Instance
from coroner.model.incidents import FleetChange, Incident
from coroner.model.pools import GoodLaunches
from coroner.model.totals import Totals
from coroner.model.words import minute

_UPDATE = "cluster-update"
_SAME_BATCH = 60


def what_changed(
    incident: Incident,
    totals: Totals,
    example: Case,
    pools: Sequence[GoodLaunches],
    running: Sequence[Instance],
    updates: Sequence[float],
) -> tuple[FleetChange, ...]:
    """The changes that no node of the example's pool is known to have been well with."""
    at_runtime = incident.stage not in (Stage.LAUNCH, Stage.BOOT, Stage.BOOTSTRAP)
    if incident.cause.outcome != Outcome.FAILED or (at_runtime and incident.node_count < 2):
        return ()  # one node that worked and then failed says nothing of its image
    if example.instance is None and incident.action != Action.FIX_CONFIGURATION:
        return ()
    shared = {each: at for each, at in totals.first_launches.items() if _is_shared(each, totals)}
    began = max(shared.values(), default=min(totals.first_launches.values(), default=incident.first_seen))
    good = _good_launches(example, pools, running, began, at_runtime=at_runtime)
    changes = list(_new_versions(shared, good))
    update, last_good = max((at for at in updates if at <= began), default=None), max(good.values(), default=None)
    if update and (last_good or began - DAY) < update:
        changes.append(
            FleetChange(name=_UPDATE, time=iso(update), last_good_time=iso(last_good) if last_good else None)
        )
    return tuple(changes)


def _good_launches(
    example: Case, pools: Sequence[GoodLaunches], running: Sequence[Instance], began: float, *, at_runtime: bool
) -> dict[str, float]:
    """By version, the last launch in the example's pool of a node that was well."""

    def in_pool(each: GoodLaunches | Instance) -> bool:
        own = example.instance
        return each.queue == example.queue and (
            own is None or (each.compute_resource, each.role) == (own.compute_resource, own.role)
        )

    launches = [
        launch
        for pool in filter(in_pool, pools)
        for launch in (*pool.ended.items(), *pool.started.items())
        if not at_runtime or launch[1] < began - _SAME_BATCH or launch[0] in pool.ended
    ]
    # One that was launched with the failed ones, or later, may be about to fail too.
    older = [
        (each, at) for each in filter(in_pool, running) if (at := epoch(each.launch_time or "")) < began - _SAME_BATCH
    ]
    launches += [(version, at) for each, at in older for version in versions_of(each)]
    return dict(sorted(launches, key=lambda launch: launch[1]))


def still_true(changes: Sequence[FleetChange], totals: Totals) -> tuple[FleetChange, ...]:
    """Without the versions that later failures have shown not to matter."""
    fields = {name: field for field, name in VERSIONS.items()}
    return tuple(
        each for each in changes if each.name == _UPDATE or _is_shared(f"{fields[each.name]}={each.first_bad}", totals)
    )


def _is_shared(version: str, totals: Totals) -> bool:
    return totals.traits.get(version, 0) >= SHARED * totals.cases


def _new_versions(shared: dict[str, float], good: dict[str, float]) -> Iterator[FleetChange]:
    for version, began in sorted(shared.items()):
        field, _, value = version.partition("=")
        earlier = {each.partition("=")[2]: at for each, at in good.items() if each.startswith(f"{field}=")}
        last = max(earlier, key=earlier.__getitem__, default=None)
        if last and value not in earlier:
            yield FleetChange(
                name=VERSIONS[field],
                first_bad=value,
                last_good=last,
                time=iso(began),
                last_good_time=iso(earlier[last]),
            )


def worded(change: FleetChange) -> str:
    at, good_at = minute(epoch(change.time)), change.last_good_time and minute(epoch(change.last_good_time))
    if change.name == _UPDATE:
        before = f"; the last good node was launched before that, at {good_at}" if good_at else ""
        return f"What changed: the cluster was updated at {at}{before}."
    return (
        f"What changed: {change.name.replace('-', ' ')} {change.first_bad}, first launched at {at}; "
        f"the last good one was {change.last_good}, launched at {good_at}."
    )
