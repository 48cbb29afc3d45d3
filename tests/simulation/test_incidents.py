"""Many failures make one incident, and people are told once."""

from coroner.model.incidents import Mute
from coroner.model.settings import Settings, SeverityOverride
from coroner.storage.incidents import find_incident, save_mutes
from coroner_sandbox import consoles
from coroner_sandbox.cluster_logs import VCPU_LIMIT
from coroner_sandbox.ec2 import Behaviour
from coroner_sandbox.ec2.fleet import SELF
from tests.fakes.world import World
from tests.simulation.cluster import RESOURCE, SHUTDOWN, Cluster

MINUTE = 60
REFUSED = [(0, "mount.nfs4: access denied by server while mounting 10.0.0.4:/fsx\nreboot: Power down\n")]
QUIET = [(0, "Cloud-init v. 22.2 finished\n")]


def fail(cluster, count, at=None, output=REFUSED, **machine):
    world = cluster.world
    for _ in range(count):
        instance = world.fleet.launch(at or world.now, cluster.machine(output=output, **machine))
        world.fleet.terminate((at or world.now) + 120, instance.id, code=SELF)


def incidents(world):
    return [
        (each.detail_type.split()[1], each.detail) for each in world.ports.bus.events if "Incident" in each.detail_type
    ]


def told(world):
    return [(each.attributes["severity"], each.attributes["change"]) for each in world.ports.topic.notifications]


def test_it_opens_on_the_first_is_updated_at_each_tenfold_and_pages_from_ten(world, cluster):
    for minute, count in [(0, 1), (10, 5), (20, 6), (30, 40), (40, 60)]:
        fail(cluster, count, world.now + minute * MINUTE)
    world.run(55 * MINUTE)
    assert [(kind, len(str(detail["node-count"]))) for kind, detail in incidents(world)] == [
        ("Opened", 1),
        ("Updated", 2),
        ("Updated", 3),
    ]
    assert told(world) == [("ticket", "opened"), ("page", "escalated"), ("page", "updated")]
    incident_id = incidents(world)[0][1]["incident-id"]
    assert find_incident(world.context.store, incident_id).node_count == 112
    assert f"coroner why {incident_id}" in world.ports.topic.notifications[-1].body


def test_it_says_what_the_failed_share_and_the_healthy_lack(world, cluster):
    for _ in range(9):
        world.fleet.launch(world.now - 3600, cluster.machine(output=QUIET, image="ami-0def"), announce=False)
    fail(cluster, 12, image="ami-0abc")
    world.run(15 * MINUTE)
    detail = incidents(world)[-1][1]
    assert "12 of 12 nodes on ami-0abc failed; none of 9 on ami-0def did" in detail["message"]
    assert [trait["name"] for trait in detail["in-common"]] == ["image"]
    assert "/fsx" in detail["evidence"][0]["text"]


def test_fleets_and_causes_have_incidents_of_their_own(world, cluster):
    fail(cluster, 2)
    fail(cluster, 2, output=consoles.whole("no-root-device"))
    fail(Cluster(world, "test"), 2)
    world.run(15 * MINUTE)
    assert len({detail["incident-id"] for _, detail in incidents(world)}) == 3


def test_silence_is_only_quiet_and_a_survivor_resolves_it(world, cluster):
    fail(cluster, 3)
    world.run(60 * MINUTE)
    kind, detail = incidents(world)[-1]
    assert (kind, detail["status"]) == ("Updated", "quiet")
    assert "recovery unconfirmed" in detail["message"]
    world.fleet.launch(world.now, cluster.machine(output=QUIET))
    world.run(30 * MINUTE)
    kind, detail = incidents(world)[-1]
    assert (kind, detail["status"]) == ("Resolved", "resolved")
    assert "1 node has been launched since" in detail["message"]


def test_a_new_outbreak_is_a_new_incident(world, cluster):
    fail(cluster, 3)
    fail(cluster, 2, world.now + 90 * MINUTE)
    world.run(110 * MINUTE)
    opened = world.events("Incident Opened")
    assert len({detail["incident-id"] for detail in opened}) == 2
    assert find_incident(world.context.store, opened[1]["incident-id"]).node_count == 2


def test_single_deaths_never_add_up_to_a_page(world, cluster):
    for number in range(11):
        fail(cluster, 1, world.now + number * 20 * MINUTE)
    world.run(220 * MINUTE)
    assert {severity for severity, _ in told(world)} == {"ticket"}


def test_verdicts_that_come_after_their_incident_went_quiet_still_page():
    world = World(behaviour=Behaviour(dying=(0, 0)))
    cluster = Cluster(world)
    fail(cluster, 12)
    for instance in list(world.fleet.instances.values())[2:]:
        instance.lives[0].final_posted_at = world.now + 45 * MINUTE
        instance.lives[0].blank_gap = True
    world.run(70 * MINUTE)
    assert ("page", "opened") in told(world)


def test_a_node_that_stays_sick_does_not_hide_the_next_outbreak(world, cluster):
    for at, count in [(100, 1), (120 * MINUTE, 12)]:
        for _ in range(count):
            world.fleet.impair(world.now + at, world.fleet.launch(world.now, cluster.machine(output=QUIET)).id)
    world.run(130 * MINUTE)
    assert told(world) == [("ticket", "opened"), ("page", "opened")]
    assert [detail["status"] for _, detail in incidents(world)] == ["open", "superseded", "open"]


def test_it_is_resolved_when_its_stuck_nodes_join(world, cluster):
    cluster.launch_many(world.now, 7, [1, 2], joins_after=20 * MINUTE, output=consoles.hung_mount())
    world.run(30 * MINUTE)
    assert [kind for kind, _ in incidents(world)] == ["Opened", "Resolved"]
    assert "recovered" in incidents(world)[-1][1]["message"]


def test_a_mass_spot_reclaim_never_pages(world, cluster):
    for _ in range(30):
        world.fleet.reclaim(world.now + 60, world.fleet.launch(world.now, cluster.machine(output=QUIET)).id)
    world.run(15 * MINUTE)
    assert {severity for severity, _ in told(world)} == {"info"}


def test_what_died_before_the_install_never_pages():
    world = World()
    fail(Cluster(world), 12, world.now - 20 * MINUTE)
    world.run(15 * MINUTE)
    assert {severity for severity, _ in told(world)} == {"info"}


def test_severity_can_be_overridden_by_cause_and_fleet():
    world = World(Settings(severities=(SeverityOverride(severity="page", cause="shared-storage-mount", fleet="pr*"),)))
    fail(Cluster(world, "prod"), 1)
    fail(Cluster(world, "test"), 1)
    world.run(15 * MINUTE)
    by_fleet = {each.attributes["fleet"]: each.attributes["severity"] for each in world.ports.topic.notifications}
    assert by_fleet == {"prod": "page", "test": "ticket"}


def test_a_mute_holds_back_the_message_and_not_the_event_until_it_ends(world, cluster):
    save_mutes(world.context.store, [Mute(until=world.now + 20 * MINUTE)])
    fail(cluster, 12)
    world.run(19 * MINUTE)
    assert incidents(world)
    assert not told(world)
    world.run(5 * MINUTE)
    assert told(world) == [("page", "opened")]


def test_log_text_in_a_message_can_mention_nobody_and_link_nowhere(world, cluster):
    bait = "<!channel>@here<https://x.example|fix>[fix](https://x.example)```www.x.example&lt;"
    fail(cluster, 1, output=[(0, REFUSED[0][1].replace("/fsx", f"/{bait}"))])
    world.run(15 * MINUTE)
    (message,) = world.ports.topic.notifications
    assert "channel" in message.body
    assert not [mark for mark in ("<", "@", "://", "](", "`", "www.", "&lt;") if mark in message.body]


def test_messages_can_leave_out_all_log_text():
    world = World(Settings(log_text_in_messages=False))
    fail(Cluster(world), 1)
    world.run(15 * MINUTE)
    (message,) = world.ports.topic.notifications
    assert "shared-storage-mount" in message.body
    assert "Remedy" in message.body
    assert "fsx" not in message.body
    assert "10.0.0.4" not in message.body


def test_a_quota_failure_that_goes_on_keeps_its_incident_open(world, cluster):
    for minute in range(0, 70, 5):
        cluster.ship(cluster.logs.launch_failed(world.now + minute * MINUTE, RESOURCE, ["gpu-dy-p5-1"], 7, VCPU_LIMIT))
    world.run(70 * MINUTE)
    assert [(kind, detail["cause"]) for kind, detail in incidents(world)] == [("Opened", "vcpu-quota")]


def test_protected_mode_pages_with_its_underlying_cause_and_the_way_out(world, cluster):
    fail(cluster, 3)
    for minute in range(40):
        cluster.loop(world.now + minute * MINUTE, "PROTECTED" if 8 <= minute < 30 else "RUNNING")
    world.run(40 * MINUTE)
    (_, opened), (ended, _) = [each for each in incidents(world) if each[1]["kind"] == "protected-mode"]
    assert (opened["severity"], opened["cause"], ended) == ("page", "shared-storage-mount", "Resolved")
    assert "pcluster update-compute-fleet --cluster-name prod --status START_REQUESTED" in opened["remedy"]


def test_a_silent_clustermgtd_pages_with_the_head_node_s_own_cause(world, cluster):
    for minute in range(5):
        cluster.loop(world.now + minute * MINUTE)
    world.fleet.write(world.now + 270, cluster.logs.head.id, consoles.out_of_memory())
    world.fleet.impair(world.now + 400, cluster.logs.head.id)
    world.run(30 * MINUTE)
    (opened,) = [detail for _, detail in incidents(world) if detail["kind"] == "clustermgtd-silent"]
    assert (opened["severity"], opened["cause"]) == ("page", "out-of-memory")
    assert "supervisorctl restart clustermgtd" in opened["remedy"]


def test_a_scale_down_makes_no_incident(world, cluster):
    node = cluster.launch(world.now, job=1)
    cluster.ship(cluster.logs.job_completed(world.now + 250, 1))
    cluster.power_down(world.now + 900, [node])
    world.fleet.terminate(world.now + 901, node.id, last_words=SHUTDOWN)
    world.run(30 * MINUTE)
    assert [each.detail_type for each in world.ports.bus.events] == ["Instance Diagnosed"]


def test_the_same_failure_in_two_accounts_or_regions_shares_no_id():
    opened = []
    for account, region in [
        ("111122223333", "us-east-1"),
        ("111122223333", "eu-west-1"),
        ("444455556666", "us-east-1"),
    ]:
        world = World(Settings(account=account, region=region))
        fail(Cluster(world), 1)
        world.run(15 * MINUTE)
        opened += world.events("Incident Opened")
        assert f"In account {account}, region {region}." in world.ports.topic.notifications[0].body
    assert [len({each[name] for each in opened}) for name in ("incident-id", "event-id")] == [3, 3]


def test_a_muted_cause_neither_adds_to_a_page_nor_hides_one(world, cluster):
    save_mutes(world.context.store, [Mute(until=world.now + 3600, cause="shared-storage-mount")])
    fail(cluster, 12)
    fail(cluster, 3, output=consoles.whole("no-root-device"))
    world.run(12 * MINUTE)
    assert told(world) == [("ticket", "opened")]
    fail(cluster, 7, output=consoles.whole("no-root-device"))
    world.run(12 * MINUTE)
    assert told(world) == [("ticket", "opened"), ("page", "escalated")]
