"""A running node logs a fault of its hardware."""

import pytest

from coroner_sandbox.cluster_logs import Node
from tests.simulation.test_stuck import MINUTE, UNHEALTHY, causes, last_word

XID = "kernel: NVRM: Xid (PCI:0000:53:00): {}"
GONE = XID.format("79, pid=0, GPU has fallen off the bus.")
CONTAINED = XID.format("94, pid=7712, name=python, Contained: SM (0x1). RST: No, D-RST: No")
HALTED = XID.format("119, pid=1, name=nvidia-smi, Timeout waiting for RPC from GSP0!")
CORRECTED = "kernel: mce: [Hardware Error]: CPU 0: Machine Check: 0 Bank 9: 8c00004000010090"


@pytest.fixture
def node(world, cluster):
    return cluster.launch(world.now, job=7)


def told(world):
    return [(event["rule"], [job["id"] for job in event["jobs"]]) for event in world.events(UNHEALTHY)]


def test_xid_79_is_told_with_its_job_and_the_command_that_drains_the_node(world, cluster):
    node, at = cluster.launch(world.now, job=7), world.now + 1000
    for repeat in range(3):
        cluster.ship(cluster.logs.syslog(at + repeat * 600, node, XID.format("79, pid=0, GPU has fallen off the bus.")))
    world.run(60 * MINUTE)
    (event,) = world.events(UNHEALTHY)
    assert event["cause"] == "gpu-hardware"
    assert event["jobs"] == [{"id": "7", "attempt": 1, "fate": "running"}]
    assert f"scontrol update NodeName={node.name} State=DRAIN" in event["remedy"]
    assert world.published_at(event) <= at + 5 * MINUTE


def test_xid_13_is_the_application_s_own(world, cluster):
    node = cluster.launch(world.now, job=7)
    line = XID.format(
        "13, pid=4242, name=python, Graphics SM Warp Exception on (GPC 0, TPC 1, SM 0): Out Of Range Address"
    )
    cluster.ship(cluster.logs.syslog(world.now + 1000, node, line))
    world.run(60 * MINUTE)
    assert not world.events()
    assert not world.ec2.console_reads


@pytest.mark.parametrize(
    ("lines", "told"),
    [
        (["kernel: neuron: NEURON_HW_ERR=HBM_UNCORRECTABLE_ERROR instance-id=i-0a1b2c3d nd-id=3"], ["gpu-hardware"]),
        (["nv-fabricmanager[1840]: detected NVSwitch fatal error 24007 on fid 0"], ["gpu-hardware"]),
        (["kernel: EDAC MC0: 1 UE Multi-bit ECC on unknown memory (node:0 card:0)"], ["hardware-error"]),
        (["kernel: MCE: Killing python:5421 due to hardware memory corruption fault at 7f76"], ["hardware-error"]),
        (["kernel: SError Interrupt on CPU4, code 0xbe000011 -- SError"], ["hardware-error"]),
        (["kernel: pcieport 0000:00:03.0: AER: Uncorrected (Fatal) error received: 0000:03:00.0"], ["hardware-error"]),
        (["kernel: mce: CMCI storm detected: switching to poll mode"], ["hardware-error"]),
        (["kernel: EDAC MC1: 480 CE memory read error on CPU_SrcID#1_MC#0_Chan#2_DIMM#0"], ["hardware-error"]),
        ([CORRECTED] * 30, ["hardware-error"]),
        ([CORRECTED], []),
        (["kernel: EDAC MC1: 1 CE memory read error on CPU_SrcID#1_MC#0_Chan#2_DIMM#0"], []),
        (["simulator[88]: attaching UE 4 (Fatal) to cell 7"], []),
    ],
)
def test_every_kind_of_fault_is_heard_and_a_stray_corrected_error_is_none(world, cluster, node, lines, told):
    cluster.syslog(world.now + 1000, node, *lines)
    world.run(25 * MINUTE)
    assert causes(world) == told


@pytest.mark.parametrize(("first", "rule"), [(CONTAINED, "xid-memory-contained"), (HALTED, "xid-firmware")])
def test_a_second_fault_is_told_with_the_jobs_of_its_own_time(world, cluster, node, first, rule):
    cluster.syslog(world.now + 1000, node, first)
    cluster.ship(cluster.logs.job_completed(world.now + 1100, 7))
    cluster.allocate(world.now + 2000, 8, node)
    cluster.syslog(world.now + 3000, node, GONE)
    world.run(60 * MINUTE)
    assert told(world) == [(rule, ["7"]), ("gpu-off-the-bus", ["8"])]


def test_a_flood_of_mild_lines_does_not_crowd_out_the_fatal_one(world, cluster, node):
    cluster.syslog(world.now + 1000, node, *[CONTAINED] * 50, GONE, *[CONTAINED] * 50)
    world.run(20 * MINUTE)
    assert told(world) == [("gpu-off-the-bus", ["7"])]


def test_a_contained_error_does_not_hide_a_host_that_dies(world, cluster, node):
    cluster.syslog(world.now + 1000, node, CONTAINED)
    world.fleet.impair(world.now + 2000, node.id, ["system"])
    world.run(40 * MINUTE)
    assert causes(world) == ["gpu-hardware", "status-check-failed"]
    assert world.events(UNHEALTHY)[-1]["symptoms"] == ["gpu-hardware"]


@pytest.mark.parametrize(("line", "cause"), [(CONTAINED, "node-unresponsive"), (GONE, "gpu-hardware")])
def test_only_a_serious_fault_explains_a_later_death(world, cluster, node, line, cause):
    cluster.syslog(world.now + 1000, node, line)
    cluster.ship(cluster.logs.unresponsive(world.now + 3000, node, 7))
    world.fleet.terminate(world.now + 3030, node.id)
    world.run(80 * MINUTE)
    assert last_word(world)["cause"] == cause


def test_a_reboot_through_slurm_is_a_recovery(world, cluster, node):
    cluster.syslog(world.now + 1000, node, HALTED)
    world.fleet.write(world.now + 900, node.id, f"{HALTED}\r\n")
    cluster.ship(cluster.logs.job_completed(world.now + 1100, 7))
    cluster.ship(cluster.logs.slurmctld(world.now + 1700, f"node {node.name} returned to service"))
    cluster.scale_down(world.now + 3000, node)
    world.run(80 * MINUTE)
    assert (causes(world), last_word(world)["cause"]) == (["gpu-hardware", "none"], "scale-down")


def test_a_silent_node_that_answers_again_has_not_been_rebooted(world, cluster, node):
    cluster.syslog(world.now + 1000, node, GONE)
    cluster.ship(cluster.logs.slurmctld(world.now + 1400, f"error: Nodes {node.name} not responding, setting DOWN"))
    cluster.ship(cluster.logs.slurmctld(world.now + 1430, f"node {node.name} returned to service"))
    world.run(40 * MINUTE)
    assert causes(world) == ["gpu-hardware"]


def test_a_successor_s_return_does_not_clear_the_dead(world, cluster, node):
    cluster.syslog(world.now + 1000, node, GONE)
    world.fleet.terminate(world.now + 1500, node.id)
    cluster.ship(cluster.logs.slurmctld(world.now + 1800, f"node {node.name} returned to service"))
    world.run(60 * MINUTE)
    assert last_word(world)["cause"] == "gpu-hardware"


@pytest.mark.parametrize(("apart", "told"), [(1, ["hardware-error"]), (3600, [])])
def test_corrected_errors_count_only_close_together(world, cluster, node, apart, told):
    cluster.ship(line for n in range(6) for line in cluster.logs.syslog(world.now + 1000 + n * apart, node, CORRECTED))
    world.run(1100 + 6 * apart)
    assert causes(world) == told


def test_a_first_registration_is_no_reboot(world, cluster, node):
    cluster.syslog(world.now + 100, node, GONE)
    cluster.ship(cluster.logs.slurmctld(world.now + 180.5, f"node {node.name} returned to service"))
    world.run(20 * MINUTE)
    assert set(causes(world)) == {"gpu-hardware"}


def test_a_node_older_than_the_install_is_known_by_the_name_in_its_syslog(world, cluster):
    instance = world.fleet.launch(world.now - 86400, cluster.machine(), announce=False)
    old = Node("gpu-st-p5-1", instance.id, instance.address, world.now - 86400)
    cluster.allocate(world.now + 100, 8, old)
    cluster.syslog(world.now + 200, old, GONE)
    world.run(10 * MINUTE)
    assert told(world) == [("gpu-off-the-bus", ["8"])]
    assert "NodeName=gpu-st-p5-1 State=DRAIN" in world.events(UNHEALTHY)[0]["remedy"]


def test_the_tasks_of_a_cancelled_array_are_not_running_there(world, cluster, node):
    cluster.allocate(world.now + 400, "20_3(24)", node)
    cluster.allocate(world.now + 400, "21_3(28)", node)
    cluster.ship(cluster.logs.slurmctld(world.now + 500, "_slurm_rpc_kill_job: REQUEST_KILL_JOB JobId=20 uid 1000"))
    cluster.syslog(world.now + 1000, node, GONE)
    world.run(20 * MINUTE)
    assert told(world) == [("gpu-off-the-bus", ["7", "21_3"])]


@pytest.mark.parametrize(("count", "commands"), [(1, [True, False]), (3, [False, False])])
def test_an_incident_has_the_drain_command_only_as_it_opens_for_one_node(world, cluster, count, commands):
    for node in cluster.launch_many(world.now, 7, range(1, count + 1)):
        cluster.syslog(world.now + 1000, node, GONE)
        world.fleet.terminate(world.now + 1500, node.id)
    world.run(90 * MINUTE)
    events = world.events("Incident Opened") + world.events("Incident Updated")
    assert ["scontrol update" in event["remedy"] for event in events] == commands
