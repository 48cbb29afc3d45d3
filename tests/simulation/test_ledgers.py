"""An incident that is updated from what changed equals one counted afresh."""

from functools import cache
from random import Random

import pytest
from msgspec.structs import replace

from coroner.diagnosis.setup import Conclusion
from coroner.incidents.groups import opened_by, with_totals
from coroner.incidents.keys import group, key_of
from coroner.incidents.totals import totals_of
from coroner.model.causes import Cause
from coroner.model.incidents import Mute, Severity
from coroner.storage.cases import cases_of, save_summary, troubles
from coroner.storage.commits import Commit
from coroner.storage.incidents import incidents, place_of, save_listing, save_mutes, tracked_incidents
from coroner.storage.rows import Row
from coroner.workflows.announce import announce
from coroner.workflows.incidents import update_incidents
from tests.fakes.network import Faults
from tests.fakes.world import World
from tests.promises.release import RELEASED
from tests.promises.test_promises import items
from tests.simulation.cluster import Cluster
from tests.simulation.storm import is_page
from tests.simulation.test_incidents import QUIET

CAUSES = [Cause.UNKNOWN, Cause.KERNEL_PANIC, Cause.DISK_FULL, Cause.NONE, Cause.REQUESTED]


@cache
def sick_case():
    world = World()
    instance = world.fleet.launch(world.now, Cluster(world).machine(output=QUIET))
    world.fleet.impair(world.now + 100, instance.id)
    world.run(600)
    return cases_of(world.context.store, f"instance#{instance.id}")[0]


def say(world, number, cause, *, fleet="prod", **verdict):
    """Revise a running node's case, by the way that the pipeline does."""
    case, name = sick_case(), f"i-{number:017x}"
    verdict = replace(case.verdict, case_id=name, cause=cause, outcome=cause.outcome, **verdict)
    case = replace(case, subject=f"instance#{name}", at=world.now, cluster_name=fleet, verdict=verdict)
    announce(world.context, case.subject, lambda stored: Conclusion(cases=[case]))


def counts(world):
    return {each.cause: each.case_count for each in tracked_incidents(world.context.store) if each.status == "open"}


def ledger_rows(world):
    return [item for item in world.ports.table.items.values() if item.key.startswith("ledger#")]


@pytest.mark.parametrize("seed", range(6))
def test_revisions_repeats_racing_sweeps_and_their_deaths_count_each_case_once(seed):
    world, random = World(faults=Faults(failed_calls=0.1, killed_workers=0.02), seed=seed), Random(seed)
    world.functions.every(30, lambda: update_incidents(world.context, 0), 300)
    store = world.context.store
    for _ in range(40):
        for _ in range(random.randrange(25)):
            how = {"fleet": random.choice(["prod", None]), "node_count": random.randint(1, 3)}
            say(world, random.randrange(120), random.choice(CAUSES), **how)
        for summary in list(troubles(store, 0, world.now))[:3]:
            save_summary(store, summary)
        world.run(random.uniform(1, 60))
    world.network.faults = Faults(failed_calls=1e-9)
    world.run(300)

    assert world.network.kills
    groups = group(troubles(store, 0, world.now))
    found = {key_of(each): each for each in tracked_incidents(store)}
    assert found.keys() == groups.keys()
    for key, members in groups.items():
        assert found[key] == replace(
            with_totals(found[key], totals_of(members)), active_at=found[key].active_at, case_ids=found[key].case_ids
        )
        assert len(set(found[key].case_ids) & {each.case_id for each in members}) == min(10, len(members))


def test_a_case_that_moves_twice_between_sweeps_leaves_its_incident(world):
    say(world, 1, Cause.KERNEL_PANIC)
    world.run(120)
    say(world, 1, Cause.NONE)
    say(world, 1, Cause.REQUESTED)
    world.run(120)
    assert [each["cause"] for each in world.events("Incident Resolved")] == ["kernel-panic"]


def test_the_last_of_many_stands_for_the_incident_and_an_ended_one_leaves_its_rows_to_retention(world):
    for number in range(450):
        say(world, number, Cause.KERNEL_PANIC)
    world.run(120)
    for number in {*range(450)} - {20}:
        say(world, number, Cause.NONE)
    world.run(120)
    (incident,) = tracked_incidents(world.context.store)
    assert (incident.case_count, incident.case_ids) == (1, (f"i-{20:017x}",))
    assert any(item.expires is None for item in ledger_rows(world))

    world.run(3600)
    say(world, 999, Cause.KERNEL_PANIC, final=True)
    world.run(120)
    assert sorted((each.status, each.case_count) for each in incidents(world.context.store)) == [
        ("open", 2),  # the node that is still sick goes on in it
        ("superseded", 1),
    ]
    assert {bool(item.expires) for item in ledger_rows(world) if f"#{incident.id}#" in item.key} == {True}


def test_a_node_that_has_been_sick_for_hours_is_no_example_of_health(world, cluster):
    for _ in range(9):
        world.fleet.launch(world.now - 3600, cluster.machine(output=QUIET, image="ami-0def"), announce=False)
    for number in range(10):
        sick = world.fleet.launch(world.now, cluster.machine(output=QUIET, image="ami-0abc"))
        world.fleet.impair(world.now + 100 + number * 1200, sick.id)
    world.run(11 * 1200)
    assert "10 of 10 nodes on ami-0abc failed; none of 9" in world.events("Incident Updated")[-1]["message"]


def test_an_incident_stored_by_an_earlier_release_carries_on():
    world = World()
    world.ports.table.put(items(RELEASED / "0.2.0" / "table.jsonl"))
    world.clock.skip(2700)
    store = world.context.store
    (old,) = [each for each in tracked_incidents(store) if each.cause == Cause.OUT_OF_MEMORY]
    (member,) = group(troubles(store, 0, world.now))[key_of(old)][:1]
    joins = replace(member, case_id="new", subject="instance#new", entered=old.joined_at + 1, final=False)
    save_summary(store, joins)
    world.run(120)
    assert counts(world)[old.cause] == old.case_count + 1

    moved = {"cause": Cause.DISK_FULL, "previous_cause": old.cause, "entered": world.now}
    save_summary(store, replace(member, revision=member.revision + 1, **moved))
    world.run(120)
    assert (counts(world)[old.cause], counts(world)[Cause.DISK_FULL]) == (old.case_count, 1)


def test_an_earlier_releases_incidents_of_one_cause_become_one_and_page_nobody_again(world):
    store = world.context.store
    for number in range(14):
        say(world, number, Cause.KERNEL_PANIC, fingerprint="common" if number < 12 else "rare")
    members = group(troubles(store, 0, world.now))
    for fingerprint, severity in [("common", Severity.PAGE), ("rare", Severity.TICKET)]:
        ((key, cases),) = members.items()
        cases = [each for each in cases if each.fingerprint == fingerprint]
        old = opened_by(cases, f"inc-20261225-{key._replace(part=fingerprint).tag}-1")
        old = replace(with_totals(old, totals_of(cases)), revision=1, severity=severity, announced_count=len(cases))
        store.advance(Row(*place_of(old.id), Commit(state=old, open=True), 1))
        save_listing(store, old, tracked=True)
    world.run(180)
    say(world, 14, Cause.KERNEL_PANIC, fingerprint="new")
    world.run(180)
    (incident,) = tracked_incidents(store)
    assert (incident.severity, incident.case_count, incident.merged_from) == ("page", 15, (old.id,))
    assert {each.attributes["change"] for each in world.ports.topic.notifications} == {"merged", "updated"}


def test_a_page_that_was_held_back_is_not_inherited(world):
    save_mutes(world.context.store, [Mute(until=world.now + 3600, cause="kernel-panic")])
    for cause in (Cause.KERNEL_PANIC, Cause.DISK_FULL):
        for number in range(12):
            say(world, number, cause, nodes=())
        world.run(120)
    assert [each.attributes["cause"] for each in world.ports.topic.notifications if is_page(each)] == ["disk-full"]
