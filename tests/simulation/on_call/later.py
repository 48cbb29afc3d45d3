"""What follows a page: the next problem is heard, and the same one is not heard twice."""

from coroner.model.settings import SeverityOverride
from coroner_sandbox.cluster_logs import Node
from coroner_sandbox.ec2 import Machine
from coroner_sandbox.ec2.fleet import SELF
from tests.diagnosis.logs import PANIC
from tests.simulation.cluster import RESOURCE
from tests.simulation.on_call.pages import (
    FAILED,
    NO_PACKAGE,
    POWER_DOWN,
    REFUSED,
    UNNAMED,
    WORKERS,
    die,
    fail_action,
    protect,
    script_error,
)
from tests.simulation.on_call.shift import BOOTED, MINUTE, story


def paged_for(shift):
    return [each.attributes["cause"] for each in shift.pages()]


def in_queue(shift, queue):
    return shift.cluster.machine().tags | {"parallelcluster:queue-name": queue}


@story()
def an_old_page_and_a_new_outage(shift):
    protect(shift, 62, 99, 72)
    fail_action(shift, NO_PACKAGE, numbers=range(1, 7))
    die(shift, 6, lambda _: script_error(NO_PACKAGE), tags=in_queue(shift, "cpu"))
    shift.run_until(58)
    for node in shift.cluster.launch_many(shift.world.now, 8, [21, 22], joins_after=None, output=[(100, REFUSED)]):
        shift.fleet.terminate(shift.world.now + 150, node.id, code=SELF, last_words=POWER_DOWN)
        shift.ship(shift.logs.died_in_bootstrap(shift.world.now + 200, node))
    shift.run_until(72)
    assert [(each["cause"], each["kind"]) for each in shift.incidents("open")] == [
        ("shared-storage-mount", "protected-mode")
    ]
    assert len(shift.pages()) == 2


@story(redact=("gpu",))
def the_outage_spreads(shift):
    """A queue that follows at once is the same news."""
    fail_action(shift, UNNAMED)
    protect(shift, 5, 99, 60)
    shift.ship(shift.logs.protected(shift.start + 9 * MINUTE, "big"))
    shift.run_until(48)
    assert len(shift.pages()) == 1
    die(shift, 20, lambda _: script_error("error: the licence server refuses"), tags=in_queue(shift, "cpu"))
    shift.ship(shift.logs.protected(shift.start + 52 * MINUTE, "cpu"))
    shift.run_until(60)
    assert len(shift.pages()) == 2
    assert "cpu" in shift.pages()[1].body
    assert not [each.body for each in shift.messages() if "gpu" in each.body]


@story()
def the_outage_comes_back(shift):
    """A stuck node keeps the incident open in between."""
    fail_action(shift, UNNAMED)
    shift.cluster.launch(shift.start, 7, number=50, joins_after=None, output=[(100, FAILED)])
    for since in (5, 28):
        shift.ship(shift.logs.protected(shift.start + since * MINUTE, RESOURCE.queue))
    for minute in range(40):
        shift.cluster.loop(
            shift.start + minute * MINUTE + 30, "RUNNING" if minute < 5 or 20 <= minute < 28 else "PROTECTED"
        )
    shift.run_until(24)
    fail_action(shift, UNNAMED, numbers=range(60, 72))
    shift.run_until(40)
    assert paged_for(shift) == ["user-script", "user-script"]


@story()
def the_fleet_is_learnt_late(shift):
    nodes = []
    for number in range(1, 13):
        instance = shift.fleet.launch(shift.start, Machine(tags={}, output=[(30, REFUSED + POWER_DOWN)]))
        shift.fleet.terminate(shift.start + 120, instance.id, code=SELF)
        nodes.append(Node(RESOURCE.node_name(number), instance.id, instance.address, shift.start))
    shift.ship(shift.logs.launched(shift.start + 1, RESOURCE, nodes, 7), 15 * MINUTE)
    shift.run_until(25)
    assert len(shift.pages()) == 1
    assert {each["cluster-name"]: each["status"] for each in shift.incidents()} == {None: "merged", "prod": "open"}


@story()
def muted_after_the_page(shift):
    fail_action(shift, NO_PACKAGE)
    protect(shift, 15, 99, 40)
    shift.run_until(12)
    shift.says("mute", "--for", "20m")
    shift.run_until(36)
    assert len(shift.pages()) == 1
    assert "protected mode" in shift.messages()[-1].subject


@story()
def the_head_fails_hours_into_an_outage(shift):
    fail_action(shift, UNNAMED)
    protect(shift, 5, 999, 130)
    shift.fleet.write(shift.start + 130 * MINUTE, shift.logs.head.id, PANIC)
    shift.fleet.impair(shift.start + 131 * MINUTE, shift.logs.head.id)
    shift.run_until(155)
    assert paged_for(shift) == ["user-script", "kernel-panic"]
    assert sorted(each["kind"] for each in shift.incidents("open")) == ["clustermgtd-silent", "protected-mode"]


@story()
def sick_nodes_outlive_their_incident(shift):
    for _ in range(12):
        instance = shift.fleet.launch(shift.start - 7200, Machine(tags=WORKERS), announce=False)
        shift.fleet.write(shift.start + 60, instance.id, PANIC)
        shift.fleet.impair(shift.start + 90, instance.id)
    die(shift, 1, lambda _: PANIC, after=45 * MINUTE)
    shift.fleet.launch(shift.start + 50 * MINUTE, Machine(tags=WORKERS, output=BOOTED))
    shift.run_until(90)
    assert [(each["status"], each["node-count"]) for each in shift.incidents("open", "quiet", "resolved")] == [
        ("open", 13)
    ]
    assert len(shift.pages()) == 1


@story(severities=(SeverityOverride(severity="page", cause="kernel-panic"),))
def an_override_answers_for_nothing_else(shift):
    die(shift, 9, lambda _: REFUSED)
    die(shift, 1, lambda _: PANIC, after=10 * MINUTE)
    die(shift, 9, lambda _: REFUSED, after=20 * MINUTE)
    shift.run_until(40)
    assert paged_for(shift) == ["kernel-panic", "shared-storage-mount"]


def run_well_on(shift, image):
    for node in shift.cluster.launch_many(shift.start, 6, [1, 2], output=BOOTED, image=image):
        shift.cluster.scale_down(shift.start + 900, node)
    shift.run_until(20)


@story()
def a_stray_failure_before_the_new_image(shift):
    run_well_on(shift, "ami-0good")
    fail_action(shift, UNNAMED, numbers=[40], image="ami-0good")
    shift.run_until(40)
    fail_action(shift, UNNAMED, numbers=range(10, 22), image="ami-0bad")
    shift.run_until(55)
    (change,) = shift.incidents("open")[0]["what-changed"]
    assert (change["first-bad"], change["time"][11:16]) == ("ami-0bad", "10:41")


@story()
def the_rollback_fails_too(shift):
    run_well_on(shift, "ami-0good")
    fail_action(shift, UNNAMED, image="ami-0bad")
    shift.run_until(32)
    assert "What changed" in shift.pages()[0].body
    fail_action(shift, UNNAMED, numbers=range(20, 40), image="ami-0good")
    shift.run_until(45)
    assert "ami-0bad" not in shift.messages()[-1].body
