"""A node is stuck in its bootstrap, or only slow."""

import pytest

from coroner.model.logs import LogLine
from coroner.model.settings import Settings
from coroner_sandbox import consoles
from coroner_sandbox.cluster_logs import Line
from coroner_sandbox.ec2.fleet import SELF
from tests.diagnosis.logs import GPU_GONE, PANIC
from tests.fakes.world import World
from tests.simulation.bootstrap import Bootstrap
from tests.simulation.cluster import Cluster

UNHEALTHY = "Instance Unhealthy"
MINUTE = 60


def test_a_hung_mount_is_named_within_twelve_minutes_and_only_once(world, cluster):
    node = cluster.launch(world.now, job=7, joins_after=None, output=consoles.hung_mount())
    world.run(35 * MINUTE)
    (event,) = world.events(UNHEALTHY)
    assert world.published_at(event) <= node.launched_at + 12 * MINUTE
    assert event["cause"] == "shared-storage-mount"
    assert "Mounting /shared has hung for at least 3 min" in event["message"]
    assert (event["stage"], event["final"]) == ("bootstrap", False)
    assert event["jobs"] == [{"id": "7", "attempt": 1, "fate": "delayed"}]


def test_a_hang_that_no_rule_knows_is_told_by_its_step(world, cluster):
    node = cluster.launch(world.now, job=7, joins_after=None, output=consoles.hung_mount())
    world.fleet.write(world.now + 100, node.id, "+ /opt/site/wait-for-licence\r\n")
    world.run(20 * MINUTE)
    (event,) = world.events(UNHEALTHY)
    assert event["cause"] == "bootstrap-timeout"
    assert "no progress for at least 3 min, in this step: + /opt/site/wait-for-licence" in event["message"]


def test_a_hang_that_a_rule_knows_gets_its_cause(world, cluster):
    node = cluster.launch(world.now, job=7, joins_after=None, output=consoles.hung_mount())
    for minute in range(4, 30, 3):
        world.fleet.write(world.now + minute * MINUTE, node.id, "mount.nfs: Connection timed out\r\n")
    world.run(35 * MINUTE)
    (event,) = world.events(UNHEALTHY)
    assert event["cause"] == "shared-storage-mount"
    assert world.published_at(event) <= node.launched_at + 12 * MINUTE


@pytest.mark.parametrize(
    ("settings", "machine"),
    [({}, {"output": ()}), ({}, {"nitro": False, "output": consoles.hung_mount()}), ({"capture_console": False}, {})],
    ids=["empty", "xen", "capture off"],
)
def test_with_no_live_console_the_node_s_own_logs_show_the_hang(settings, machine):
    world = World(Settings(**settings))
    cluster = Cluster(world)
    node = cluster.launch(world.now, job=7, joins_after=None, **machine)
    cluster.ship([Line(world.now + 100, node.stream("chef-client"), "  * mount[/shared] action mount")])
    world.run(35 * MINUTE)
    (event,) = world.events(UNHEALTHY)
    assert event["cause"] == "shared-storage-mount"
    assert world.published_at(event) <= node.launched_at + 12 * MINUTE
    assert len(world.ec2.console_reads) <= 6


def test_a_slow_boot_that_keeps_moving_raises_nothing(world, cluster):
    node = cluster.launch(world.now, job=7, joins_after=25 * MINUTE, output=consoles.hung_mount())
    for minute in range(1, 25, 2):
        world.fleet.write(world.now + minute * MINUTE, node.id, f"user-data: + make -C part-{minute} install\r\n")
    world.run(60 * MINUTE)
    assert not world.events()


def test_a_silent_console_is_no_hang_while_chef_is_logging(world, cluster):
    node = cluster.launch(world.now, job=7, joins_after=20 * MINUTE, output=consoles.hung_mount())
    chef = node.stream("chef-client")
    cluster.ship([Line(world.now + n * MINUTE, chef, f"  * package[lib{n}] action install") for n in range(1, 20)])
    world.run(60 * MINUTE)
    assert not world.events()


def test_a_stuck_node_that_joins_is_revised_to_none_and_later_scales_down(world, cluster):
    node = cluster.launch(world.now, job=7, joins_after=15 * MINUTE, output=consoles.hung_mount())
    cluster.ship(cluster.logs.job_completed(world.now + 20 * MINUTE, 7))
    cluster.scale_down(world.now + 30 * MINUTE, node)
    world.run(60 * MINUTE)
    events = world.events(UNHEALTHY) + world.events("Instance Diagnosed")
    assert [event["cause"] for event in events] == ["shared-storage-mount", "none", "scale-down"]
    assert len({event["case-id"] for event in events}) == 1


def test_an_unwatched_node_s_troubles_are_not_told():
    world = World(Settings(watch=({"parallelcluster:cluster-name": ("other",)},)))
    cluster = Cluster(world)
    node = cluster.launch(world.now, job=7, joins_after=None, output=consoles.hung_mount())
    cluster.ship(cluster.logs.syslog(world.now + 100, node, f"kernel: {GPU_GONE}"))
    world.run(60 * MINUTE)
    assert not world.events()
    assert not world.ec2.console_reads


def causes(world):
    return [event["cause"] for event in world.events(UNHEALTHY)]


def last_word(world):
    death = world.events("Instance Diagnosed")[-1]
    assert death["final"]
    return death


@pytest.mark.parametrize(
    "line",
    [
        "Waiting for /fsx/ready to appear...",
        "Waiting for cache lock: Could not get lock /var/lib/dpkg/lock-frontend. It is held by process 2210",
        "Licence server not reachable ({n}/600)",
        "GET /v1/lease gave 409, request id {n:08x}-aaaa-4bbb-8ccc-0123456789ab",
    ],
)
def test_a_loop_that_only_waits_is_stuck_though_its_logs_grow(world, cluster, line):
    boot = Bootstrap(cluster).reach_custom_action()
    for second in range(110, 2000, 10):
        boot.print(second, line.format(n=second * 7919))
    world.run(34 * MINUTE)
    (event,) = world.events(UNHEALTHY)
    assert world.published_at(event) <= boot.node.launched_at + 12 * MINUTE
    assert "at least 8 min, in this step: the OnNodeConfigured script. Its last output: " in event["message"]
    assert line.partition("{")[0] in event["message"]
    assert "exec 2>&1" in event["remedy"]


@pytest.mark.parametrize(
    "noise",
    [
        "[{n:5}.104500] [UFW BLOCK] IN=ens5 OUT= SRC=10.0.3.{n} DST=10.0.0.9 PROTO=TCP SPT={n} DPT=23",
        "[{n:5}.104500] Lustre: 2417:0:(client.c:2295) Skipped {n} previous similar messages",
        "[{n:5}.104500] INFO: task mount.nfs:3121 blocked for more than {n} seconds.",
        "2026/12/25 10:00:00Z: SSM Agent unable to acquire credentials: request {n}",
    ],
)
def test_noise_on_the_console_does_not_hide_a_hung_mount(world, cluster, noise):
    boot = Bootstrap(cluster)
    boot.mount(60, "/fsx")
    for second in range(120, 2000, 45):
        boot.console(second, noise.format(n=second))
    world.run(12 * MINUTE)
    (event,) = world.events(UNHEALTHY)
    assert event["message"].startswith("Mounting /fsx has hung for at least 9 min")


def test_a_wait_that_scrolls_its_step_off_the_console_is_still_that_step(world, cluster):
    node = cluster.launch(world.now, job=7, joins_after=None, output=consoles.hung_mount())
    world.fleet.write(world.now + 8 * MINUTE, node.id, "nfs: server 10.0.0.4 not responding, still trying\r\n" * 2000)
    world.run(12 * MINUTE)
    assert causes(world) == ["shared-storage-mount"]


HARMLESS = ["mount.nfs: Connection timed out", "E: Unable to locate package htop2"]


@pytest.mark.parametrize("error", HARMLESS)
@pytest.mark.parametrize("at", [120, 590])
def test_an_error_that_the_bootstrap_moves_on_from_raises_nothing(world, cluster, error, at):
    boot = Bootstrap(cluster, joins_after=900).reach_custom_action()
    boot.print(at, error)
    for second in range(125, 880, 20):
        boot.print(second, f"Setting up lib{second} ...")
    world.run(20 * MINUTE)
    assert not world.events()


def test_a_long_build_under_pip_raises_nothing(world, cluster):
    boot = Bootstrap(cluster, joins_after=1000).reach_custom_action()
    for second in range(200, 950, 60):
        boot.print(second, "  Building wheel for flash-attn (setup.py): still running...")
    world.run(20 * MINUTE)
    assert not world.events()


def test_lines_that_bear_an_old_time_are_progress_when_they_arrive():
    world = World(Settings(capture_console=False))
    cluster = Cluster(world)
    node = cluster.launch(world.now, job=7, joins_after=1000)
    stream, stamped = node.stream("cloud-init-output"), world.now + 100
    world.log([LogLine(cluster.logs.group, stream, stamped, f"lib{n}", arrived=stamped + n) for n in range(0, 900, 30)])
    world.run(20 * MINUTE)
    assert not world.events()


def test_an_earlier_harmless_error_hides_the_hang_neither_in_life_nor_in_death(world, cluster):
    boot = Bootstrap(cluster)
    boot.print(60, HARMLESS[1])
    boot.run_chef(70, "config")
    boot.mount(90, "/fsx")
    boot.time_out()
    world.run(60 * MINUTE)
    assert causes(world) == ["shared-storage-mount"]
    assert last_word(world)["message"].startswith("Mounting /fsx has hung")


def test_the_verdict_at_a_timeout_keeps_the_step(world, cluster):
    Bootstrap(cluster).reach_custom_action().time_out()
    world.run(60 * MINUTE)
    assert "in this step: the OnNodeConfigured script" in last_word(world)["message"]


def test_what_a_node_prints_as_it_gives_up_is_no_progress(world, cluster):
    boot = Bootstrap(cluster)
    boot.mount(60, "/fsx")
    for line in ("Timed-out when bootstrapping instance", "+ shutdown -h now"):
        boot.print(1100, line)
    world.fleet.terminate(world.now + 1300, boot.node.id, code=SELF)
    world.run(40 * MINUTE)
    assert last_word(world)["message"].startswith("Mounting /fsx has hung")


def test_a_stray_line_on_the_console_does_not_end_a_stall(world, cluster):
    boot = Bootstrap(cluster)
    boot.mount(60, "/fsx")
    boot.console(1700, "[  OK  ] Finished Cleanup of Temporary Directories.")
    world.fleet.terminate(world.now + 1900, boot.node.id)
    world.run(45 * MINUTE)
    assert [*causes(world), last_word(world)["cause"]] == ["shared-storage-mount"] * 2


def test_a_sure_error_is_told_where_nothing_could_show_a_stall(world, cluster):
    output = [(0, consoles.hung_mount()[1][1] + "mount.nfs: access denied by server while mounting 10.0.0.4:/x\r\n")]
    cluster.launch(world.now, job=7, joins_after=None, nitro=False, output=output)
    world.run(12 * MINUTE)
    assert causes(world) == ["shared-storage-mount"]


def test_a_stall_that_ended_is_not_blamed_for_a_later_failure(world, cluster):
    boot = Bootstrap(cluster)
    boot.mount(120, "/home")
    boot.print(700, "Failed to execute OnNodeConfigured script 1 s3://b/post.sh, return code: 1.")
    world.fleet.terminate(world.now + 710, boot.node.id, code=SELF, last_words=consoles.shutdown())
    world.run(40 * MINUTE)
    assert (causes(world), last_word(world)["cause"]) == (["shared-storage-mount"], "user-script")


def test_a_node_that_moves_on_and_hangs_again_is_told_by_its_new_step(world, cluster):
    boot = Bootstrap(cluster).reach_custom_action()
    boot.run_chef(800, "finalize")
    boot.mount(810, "/fsx")
    world.run(34 * MINUTE)
    assert causes(world) == ["bootstrap-timeout", "shared-storage-mount"]


def test_a_panic_in_the_bootstrap_needs_no_stall(world, cluster):
    boot = Bootstrap(cluster)
    boot.console(540, PANIC)
    world.run(11 * MINUTE)
    assert causes(world) == ["kernel-panic"]


@pytest.mark.parametrize(
    ("slurmd", "told"),
    [
        ("error: Unable to register: Unable to contact slurm controller (connect failure)", ["head-node-unreachable"]),
        ("slurmd started on Fri, 25 Dec 2026 10:02:10 +0000", []),
    ],
    ids=["shut out", "its joining was not heard"],
)
def test_a_node_that_booted_and_never_joined_is_judged_by_slurmd_s_log(world, cluster, slurmd, told):
    boot = Bootstrap(cluster)
    boot.print(130, "Cloud-init v. 22.2.2 finished at Fri, 25 Dec 2026 10:02:10 +0000. Up 130.07 seconds")
    cluster.ship(Line(world.now + second, boot.node.stream("slurmd"), slurmd) for second in range(130, 700, 30))
    world.run(12 * MINUTE)
    assert causes(world) == told


def test_nodes_in_one_step_are_one_variant_whatever_they_printed_last(world, cluster):
    for job, spinner in enumerate(["*     ", " ***  ", "    **"], 1):
        Bootstrap(cluster, job=job).console(60, f"[{spinner}] A start job is running for /data ({job}s / no limit)")
    for job, image in enumerate(["alpha", "beta", "gamma"], 11):
        Bootstrap(cluster, job=job).reach_custom_action().print(110, f"Pulling {image}")
    world.run(13 * MINUTE)
    (opened,) = world.events("Incident Opened")
    assert [each["case-count"] for each in opened["variants"]] == [3, 3]
