"""The right blame."""

import tempfile
from datetime import datetime
from zoneinfo import ZoneInfo

from coroner_sandbox.cluster_logs import ClusterLogs, Line, Node
from tests.simulation.cluster import HEALTHY, SHUTDOWN
from tests.simulation.on_call.shift import BOOTED, MINUTE, story

UUID = "GPU-455d8f70-2051-db6c-0430-ffc457bff834"
NAMED = [f"NVRM: GPU at PCI:0000:53:00: {UUID}", "NVRM: GPU Board Serial Number: 1324023049334"]
XID_79 = "NVRM: Xid (PCI:0000:53:00): 79, pid=0, GPU has fallen off the bus."


def explained(shift, job, node, start, end, *options, zone="Asia/Kolkata"):
    """What `jobs --explain` says of a job that exited 1, from a table whose times name no zone."""
    start, end = (f"{datetime.fromtimestamp(each, ZoneInfo(zone)):%Y-%m-%dT%H:%M:%S}" for each in (start, end))
    with tempfile.NamedTemporaryFile("w") as table:
        table.write(f"JobID|State|ExitCode|Start|End|NodeList\n{job}|FAILED|1:0|{start}|{end}|{node.name}\n")
        table.flush()
        found = shift.coroner("jobs", table.name, "--explain", *options)["explanation"]
    return found["blame"], found["resubmit"], found["cause"]


def fail_job(shift, job, node, start, end, how="WEXITSTATUS 1"):
    shift.cluster.allocate(start, job, node)
    shift.ship(shift.logs.job_completed(end, job, how))


@story()
def xid_79_and_its_jobs(shift):
    """Job 5 fails before the fault, 7 of it, 8 and 10 on the faulty node. 9 succeeds, and 11 runs out of memory."""
    node, fault = shift.cluster.launch(shift.start, job=5, output=BOOTED), shift.start + 20 * MINUTE
    shift.ship(shift.logs.job_completed(fault - 300, 5, "WEXITSTATUS 1"))
    fail_job(shift, 7, node, fault - 200, fault + 4)
    shift.cluster.syslog(fault, node, f"kernel: {XID_79}")
    for job, how in [(8, "WTERMSIG 6"), (9, "WEXITSTATUS 0"), (10, "WEXITSTATUS 2"), (11, "OOM failure")]:
        fail_job(shift, job, node, fault + (job - 7) * 400, fault + (job - 7) * 400 + 20, how)
    shift.fleet.terminate(fault + 39 * MINUTE, node.id, last_words=SHUTDOWN)

    for minutes in (25, 120):
        shift.run_until(minutes)
        for options in ((), ("--timezone", "Asia/Kolkata")):
            assert explained(shift, 7, node, fault - 200, fault + 4, *options) == (
                "infrastructure",
                True,
                "gpu-hardware",
            )
            assert explained(shift, 5, node, shift.start + 180, fault - 300, *options) == ("job", False, None)
        assert "while its node was faulty, so resubmit it" in shift.coroner("why", "7")["summary"]
    assert explained(shift, 404, node, fault - 200, fault + 4) == ("unknown", False, None)  # no log has its times
    told = [(each["job"]["id"], each["job"]["fate"], each["cause"]) for each in shift.world.events("Job Interrupted")]
    assert sorted(told) == [(job, "failed", "gpu-hardware") for job in ("10", "7", "8")]
    assert {job["id"] for job in shift.verdict_on(node.id)["jobs"]} == {"7", "8", "10"}


@story()
def fault_cleared_by_a_reboot(shift):
    """The node is older than the install, so no line tells of its launch."""
    instance, fault = (
        shift.fleet.launch(shift.start - 86400, shift.cluster.machine(output=BOOTED), announce=False),
        shift.start + 600,
    )
    node = Node("gpu-st-p5-1", instance.id, instance.address, shift.start - 86400)
    shift.cluster.syslog(
        fault, node, "kernel: NVRM: Xid (PCI:0000:53:00): 119, pid=1, Timeout waiting for RPC from GSP0!"
    )
    fail_job(shift, 7, node, fault - 200, fault + 200)
    shift.ship(shift.logs.slurmctld(fault + 900, f"node {node.name} returned to service"))
    fail_job(shift, 8, node, fault + 1000, fault + 1100)
    shift.run_until(60)
    assert shift.verdict_on(node.id)["cause"] == "none"
    assert explained(shift, 7, node, fault - 200, fault + 200) == ("infrastructure", True, "gpu-hardware")
    assert explained(shift, 8, node, fault + 1000, fault + 1100) == ("job", False, None)
    assert [each["job"]["id"] for each in shift.world.events("Job Interrupted")] == ["7"]


def create_cluster(shift, node_type="HeadNode", *, fails=True):
    """An older cluster of the same name has left its log group behind."""
    shift.ship(shift.logs.lustre_failed(shift.start - 86000, shift.logs.head))
    instance = shift.fleet.launch(shift.start, shift.cluster.machine(node_type, output=HEALTHY))
    node = Node("head", instance.id, instance.address, shift.start)
    shift.cluster.logs = logs = ClusterLogs("prod", Node("head", node.id, node.address, shift.start - 240))
    lines = logs.lustre_failed(shift.start + 7 * MINUTE, node)
    if not fails:  # Chef retries, and gets through
        lines[-1] = type(lines[-1])(
            lines[-1].at, lines[-1].stream, "Infra Phase complete, 14/90 resources updated in 03 minutes"
        )
    shift.ship(lines)
    return node


def assert_lustre_failure(shift, node, role):
    verdict = shift.verdict_on(node.id)
    assert (verdict["outcome"], verdict["cause"], verdict["instance"]["role"]) == (
        "failed",
        "shared-storage-mount",
        role,
    )
    assert verdict["evidence"][0]["origin"].endswith("chef-client")
    assert shift.coroner("why", node.id)["verdict"]["cause"] == "shared-storage-mount"
    return verdict


@story()
def creation_rolled_back(shift):
    head = create_cluster(shift)
    shift.fleet.terminate(shift.start + shift.random.uniform(7.5, 14) * MINUTE, head.id, last_words=SHUTDOWN)
    shift.run_until(60)
    assert assert_lustre_failure(shift, head, "head")["final"]


@story()
def creation_kept(shift):
    head = create_cluster(shift)
    shift.run_until(15)
    assert_lustre_failure(shift, head, "head")
    shift.run_until(180)
    assert_lustre_failure(shift, head, "head")
    assert [each.subject for each in shift.messages()] == [
        "[ticket] The head node failed in prod: shared-storage-mount"
    ]


@story()
def login_node_fails(shift):
    node = create_cluster(shift, "LoginNode")
    shift.run_until(15)
    assert_lustre_failure(shift, node, "login")
    assert [each.subject for each in shift.messages()] == ["[ticket] 1 login node failed in prod: shared-storage-mount"]


@story()
def a_failure_that_chef_ignores(shift):
    head = create_cluster(shift, fails=False)
    lines = [
        "    Error executing action `run` on resource 'execute[optional]'",
        "    Expected process to exit with [0], but received '1'",
        "[2026-12-25T10:04:21+00:00] ERROR: execute[optional] (site::config line 12) had an error: Expected process "
        "to exit with [0], but received '1'; ignore_failure is set, continuing",
        "  * execute[install] action run",
    ]
    shift.ship(
        [Line(shift.start + 100 + number / 100, head.stream("chef-client"), each) for number, each in enumerate(lines)]
    )
    shift.run_until(20)
    assert not shift.messages()


@story()
def creation_succeeds(shift):
    head = create_cluster(shift, fails=False)
    shift.fleet.terminate(shift.start + 40 * MINUTE, head.id, last_words=SHUTDOWN)
    shift.run_until(90)
    assert [(each["outcome"], each["cause"]) for each in shift.world.events()] == [("expected", "requested")]


@story()
def the_same_gpu_again(shift):
    """The first instance ships its syslog. The second has only a console, and the GPU at another address."""
    first = shift.cluster.launch(shift.start, job=7, output=BOOTED)
    shift.cluster.syslog(shift.start + 600, first, *(f"kernel: {each}" for each in (*NAMED, XID_79)))
    shift.fleet.terminate(shift.start + 900, first.id, last_words=SHUTDOWN)
    second = shift.cluster.launch(shift.start + 1200, job=8, output=BOOTED)
    shift.fleet.write(
        shift.start + 1500,
        second.id,
        "".join(f"[  300.1] {each.replace(':53:', ':64:')}\n" for each in (*NAMED, XID_79)),
    )
    shift.fleet.impair(shift.start + 1600, second.id, ["performance"])
    shift.run_until(40)
    assert shift.verdict_on(first.id)["gpu"] == {
        "uuid": UUID,
        "serial": "1324023049334",
        "address": "0000:53:00",
        "earlier": [],
    }
    again = shift.verdict_on(second.id)
    assert [each["instance-id"] for each in again["gpu"]["earlier"]] == [first.id]
    assert f"the same GPU, {UUID}, had faulted in {first.id}" in again["message"]
    assert f'AWS Support: "{UUID} (board serial 1324023049334) has faulted in 2 of our instances' in again["remedy"]
    assert any("the same GPU" in each.body for each in shift.messages())
    assert [each["id"][:19] for each in shift.coroner("why", UUID)["cases"]] == [second.id, first.id]
