"""An instance fails a status check and stays running."""

import pytest
from msgspec.structs import replace

from coroner.aws.ec2 import Ec2Reader
from coroner_sandbox import consoles
from coroner_sandbox.ec2 import Behaviour
from tests.diagnosis.logs import PANIC
from tests.fakes.world import World
from tests.simulation.cluster import SHUTDOWN, Cluster
from tests.simulation.test_stuck import MINUTE, UNHEALTHY, causes, last_word

OOM_KILL = "[86400.200] Out of memory: Killed process 4242 (python3) total-vm:31000000kB, anon-rss:30000000kB\r\n"
FAILED_MOUNT = "cloud-init[900]: mount.nfs: Connection timed out\r\n"


@pytest.fixture
def head(cluster):
    return cluster.logs.head.id


def test_what_was_read_in_life_is_evidence_when_no_final_console_comes():
    world = World(behaviour=Behaviour(late_share=1, late_post=(1e6, 1e6), dying=(0, 0), blank_gap_share=1))
    cluster = Cluster(world)
    node = cluster.launch(world.now, job=7)
    world.fleet.write(world.now + 1000, node.id, consoles.out_of_memory())
    world.fleet.impair(world.now + 1060, node.id)
    world.fleet.terminate(world.now + 1500, node.id)
    world.run(120 * MINUTE)
    sick, dead = world.events(UNHEALTHY)[0], world.events("Instance Diagnosed")[-1]
    assert (dead["case-id"], dead["cause"], dead["final"]) == (sick["case-id"], "out-of-memory", True)
    assert dead["console"] == sick["console"] is not None


def test_a_panicked_head_node_is_named_within_five_minutes_of_its_status_check(world, cluster):
    head, failed_at = cluster.logs.head.id, world.now + 500
    world.fleet.write(failed_at - 90, head, "[86801.2] Kernel panic - not syncing: Fatal exception in interrupt\r\n")
    world.fleet.impair(failed_at, head)
    world.run(120 * MINUTE)
    (event,) = world.events(UNHEALTHY)
    assert (event["cause"], event["symptoms"], event["cluster-name"]) == (
        "kernel-panic",
        ["status-check-failed"],
        "prod",
    )
    assert world.published_at(event) <= failed_at + 5 * MINUTE
    assert event["remedy"].startswith("A head node cannot be replaced: reboot it")
    assert len(world.ec2.console_reads) == 1


@pytest.mark.parametrize("check", ["system", "instance", "attached-ebs"])
def test_a_failed_check_with_a_clean_console_is_told_and_so_is_its_recovery(world, cluster, check):
    world.fleet.impair(world.now + 100, cluster.logs.head.id, [check])
    world.fleet.impair(world.now + 900, cluster.logs.head.id, [])
    world.run(30 * MINUTE)
    sick, well = world.events(UNHEALTHY)
    assert (sick["cause"], well["cause"], well["previous-cause"]) == ("status-check-failed", "none", sick["cause"])
    assert check in sick["message"]


@pytest.mark.parametrize(
    ("old", "checks", "cause"),
    [
        (OOM_KILL, ["instance"], "out-of-memory"),
        (OOM_KILL.replace("86400", "46000"), ["instance"], "status-check-failed"),
        (OOM_KILL, ["system", "instance"], "status-check-failed"),
        (OOM_KILL, ["attached-ebs"], "status-check-failed"),
        (f"{PANIC}\r\n", ["system", "instance"], "kernel-panic"),
        (FAILED_MOUNT, ["instance"], "status-check-failed"),
    ],
)
def test_only_what_can_fail_that_check_is_blamed_for_it(world, head, old, checks, cause):
    world.fleet.write(world.now, head, old)
    world.fleet.impair(world.now + 100, head, checks)
    world.run(10 * MINUTE)
    assert causes(world) == [cause]


def test_what_it_recovered_from_explains_neither_the_next_check_nor_its_stop(world, head):
    world.fleet.write(world.now, head, OOM_KILL)
    for at, checks in [(100, ["instance"]), (700, []), (2000, ["instance"]), (2600, [])]:
        world.fleet.impair(world.now + at, head, checks)
    world.fleet.stop(world.now + 4000, head, last_words=SHUTDOWN)
    world.run(90 * MINUTE)
    assert causes(world) == ["out-of-memory", "none", "status-check-failed", "none"]
    assert last_word(world)["cause"] == "requested"


@pytest.mark.parametrize(
    ("second", "cause"), [(OOM_KILL.replace("4242", "7777"), "out-of-memory"), (f"{PANIC}\r\n", "kernel-panic")]
)
def test_a_new_failure_after_a_recovery_is_named_by_its_own_line(world, head, second, cause):
    world.fleet.write(world.now, head, OOM_KILL)
    world.fleet.write(world.now + 1900, head, second)
    for at, checks in [(100, ["instance"]), (700, []), (2000, ["instance"])]:
        world.fleet.impair(world.now + at, head, checks)
    world.run(40 * MINUTE)
    assert causes(world) == ["out-of-memory", "none", cause]
    first, _, again = (event["evidence"][0] for event in world.events(UNHEALTHY))
    assert (again["text"], again["line"]) == (second.strip(), first["line"] + 1)


def test_a_check_that_flaps_is_one_event_and_one_incident(world, head):
    for at in range(100, 1300, 240):
        world.fleet.impair(world.now + at, head)
        world.fleet.impair(world.now + at + 120, head, [])
    world.run(60 * MINUTE)
    assert causes(world) == ["status-check-failed", "none"]
    assert len(world.events("Incident Opened")) == 1


def test_a_reboot_is_no_recovery_until_the_checks_have_passed(world, head):
    world.fleet.impair(world.now + 100, head)
    world.fleet.recheck(world.now + 300, head)
    world.fleet.impair(world.now + 20 * MINUTE, head, [])
    world.run(20 * MINUTE)
    assert causes(world) == ["status-check-failed"]
    world.run(10 * MINUTE)
    assert causes(world) == ["status-check-failed", "none"]


def test_a_failure_that_ec2_dates_before_the_last_recovery_still_counts(world, head, monkeypatch):
    impaired, began = Ec2Reader.impaired, world.now + 100
    monkeypatch.setattr(Ec2Reader, "impaired", lambda self: [replace(each, at=began) for each in impaired(self)])
    world.fleet.impair(began, head)
    world.fleet.impair(began + 200, head, [])
    world.fleet.write(began + 300, head, f"{PANIC}\r\n")
    world.fleet.impair(began + 400, head)
    world.run(60 * MINUTE)
    assert causes(world) == ["status-check-failed", "kernel-panic"]


def test_a_failed_performance_check_is_a_hardware_fault_that_fails_no_job(world, cluster):
    node = cluster.launch(world.now, job=7)
    world.fleet.impair(world.now + 600, node.id, ["performance"])
    cluster.ship(cluster.logs.job_completed(world.now + 900, 7, "WEXITSTATUS 1"))
    world.fleet.impair(world.now + 1200, node.id, [])
    world.run(2000)
    sick, well = world.events("Instance Unhealthy")
    assert (sick["cause"], sick["action"], well["cause"]) == ("gpu-hardware", "replace-node", "none")
    assert "EC2's remediation is: reboot." in sick["remedy"]
    assert not world.events("Job Interrupted")


def test_a_region_that_refuses_the_performance_filter_still_gets_the_other_checks():
    world = World(behaviour=Behaviour(knows_performance_filter=False))
    node = Cluster(world).launch(world.now, job=7)
    world.fleet.impair(world.now + 600, node.id, ["system"])
    world.run(800)
    assert [each["cause"] for each in world.events("Instance Unhealthy")] == ["status-check-failed"]
