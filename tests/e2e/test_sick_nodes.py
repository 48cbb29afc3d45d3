"""A node that is stuck or sick is named while it still runs."""

import time

from coroner_sandbox import consoles, stories
from coroner_sandbox.cluster_logs import ComputeResource
from coroner_sandbox.ec2 import Machine
from coroner_sandbox.pace import WAITS
from coroner_sandbox.stories import BOOT_SECONDS, diagnosed
from tests.e2e.scenarios import scenario

UNHEALTHY = "Instance Unhealthy"
GENERAL = ComputeResource("general", "c-2xl", ("c6i.2xlarge",))
GPU = ComputeResource("gpu", "p4d", ("p4d.24xlarge",))
XID = "kernel: NVRM: Xid (PCI:0000:10:1c): "
XID_13 = XID + "13, pid=4242, name=python, Graphics SM Warp Exception on (GPC 0, TPC 1, SM 0): Out Of Range Address"
XID_79 = XID + "79, pid=0, name=, GPU has fallen off the bus."


@scenario
def hung_node(sandbox):
    [alive] = stories.hung_node(sandbox)
    instance_id = alive["detail"]["instance"]["id"]
    time.sleep(2 * WAITS["slow_retry"])
    told = sandbox.consumer.about(instance_id)
    sandbox.fleet.terminate(instance_id)
    return told, diagnosed(sandbox, instance_id)["detail"]


def test_a_hung_mount_is_named_once_while_the_node_lives(hung_node):
    told, _ = hung_node
    [detail] = {event["detail"]["event-id"]: event["detail"] for event in told}.values()
    assert (detail["outcome"], detail["stage"], detail["final"]) == ("failed", "bootstrap", False)
    assert detail["cause"] == "shared-storage-mount"
    assert "/shared" in detail["message"]
    assert "mount -t nfs" in detail["evidence"][0]["text"]
    assert detail["nodes"][0]["name"] == "mesh-dy-c-8xl-3"
    assert [(job["id"], job["fate"]) for job in detail["jobs"]] == [("311", "delayed")]


def test_its_death_is_a_later_revision_of_the_same_case(hung_node):
    told, death = hung_node
    alive = told[0]["detail"]
    assert (death["case-id"], death["cause"]) == (alive["case-id"], alive["cause"])
    assert death["revision"] > alive["revision"]


@scenario
def slow_and_stuck(sandbox):
    cluster = sandbox.cluster("sluggish")
    [slow] = cluster.resume(GENERAL, [1], 61, consoles.slow_bootstrap())
    time.sleep(WAITS["stuck_after"])
    [stuck] = cluster.resume(GENERAL, [2], 62, consoles.hung_mount())
    sandbox.consumer.wait_for(stuck.id, UNHEALTHY)
    cluster.join(slow)
    cluster.join(stuck)
    return slow, sandbox.consumer.wait_for(stuck.id, UNHEALTHY, lambda detail: detail["cause"] == "none")["detail"]


def test_a_slow_healthy_boot_raises_nothing_though_a_younger_hung_one_does(sandbox, slow_and_stuck):
    slow, _ = slow_and_stuck
    assert sandbox.consumer.about(slow.id) == []


def test_a_stuck_node_that_joins_after_all_is_revised_to_healthy(slow_and_stuck):
    _, recovery = slow_and_stuck
    assert recovery["outcome"] == "healthy"
    assert recovery["previous-cause"] not in (None, "none")


@scenario
def panicked(sandbox):
    instance = sandbox.fleet.launch(Machine(output=consoles.whole("init-killed")))
    sandbox.fleet.impair(instance.id, after=BOOT_SECONDS)
    return sandbox.consumer.wait_for(instance.id, UNHEALTHY)["detail"]


def test_a_panicked_instance_that_stays_running_is_named_from_its_status_check(panicked):
    assert (panicked["cause"], panicked["instance"]["end-time"]) == ("kernel-panic", None)


@scenario
def xids(sandbox):
    cluster = sandbox.cluster("training")
    [buggy] = cluster.resume(GPU, [1], 71, consoles.healthy())
    [broken] = cluster.resume(GPU, [2], 72, consoles.healthy())
    time.sleep(BOOT_SECONDS / 2)
    cluster.join(buggy)
    cluster.join(broken)
    cluster.ship(cluster.logs.syslog(time.time() + 0.1, buggy, XID_13))
    time.sleep(BOOT_SECONDS)
    cluster.ship(cluster.logs.syslog(time.time(), broken, XID_79))
    return buggy, sandbox.consumer.wait_for(broken.id, UNHEALTHY, lambda detail: detail["jobs"])["detail"]


def test_xid_79_is_told_with_its_job_and_the_command_that_drains_the_node(xids):
    _, broken = xids
    assert (broken["cause"], broken["action"]) == ("gpu-hardware", "replace-node")
    assert [(job["id"], job["fate"]) for job in broken["jobs"]] == [("72", "running")]
    assert "scontrol update NodeName=gpu-dy-p4d-2 State=DRAIN" in broken["remedy"]


def test_an_applications_xid_13_raises_nothing(sandbox, xids):
    buggy, _ = xids
    assert sandbox.consumer.about(buggy.id) == []


@scenario
def hung_together(sandbox):
    cluster = sandbox.cluster("stalled")
    nodes = cluster.resume(GENERAL, range(1, 7), 81, consoles.hung_mount())
    for node in nodes:
        sandbox.consumer.wait_for(node.id, UNHEALTHY)
    sandbox.consumer.wait_for(cluster.name, "Incident Opened")
    return cluster.name


def test_nodes_that_hang_together_make_one_incident(sandbox, hung_together):
    assert (
        len({event["detail"]["incident-id"] for event in sandbox.consumer.about(hung_together, "Incident Opened")}) == 1
    )
