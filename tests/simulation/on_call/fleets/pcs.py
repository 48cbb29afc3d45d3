"""Parallel Computing Service."""

from coroner_sandbox import fleet_reports as reports
from coroner_sandbox.ec2.fleet import SELF
from tests.diagnosis.logs import PANIC
from tests.simulation.on_call.pages import script_error
from tests.simulation.on_call.shift import BOOTED, MINUTE, story

CLUSTER = "pcs_k3v9w2m7qa"
TAGS, LOGS = reports.pcs_tags(CLUSTER), f"/aws/vendedlogs/pcs/cluster/PCS_SCALING_LOGS/{CLUSTER}"
_AGENT = "<13>Dec 25 10:12:00 user-data: [2026-12-25T10:12:00] - /opt/aws/pcs/bin/pcs_bootstrap_init.sh: "
TIMED_OUT = f"{_AGENT}INFO: Registration timeout (600 seconds) reached. Exiting.\n"
NO_AGENT = "part-001: line 3: /opt/aws/pcs/bin/pcs_bootstrap_init.sh: No such file or directory\n"


def scaling(shift, at, name, status, reason, **details):
    line = reports.pcs_scaling(at, CLUSTER, name, status, reason, **details)
    shift.log(LOGS, f"AWSLogs/PCS/{CLUSTER}/node_lifecycle.log", at, line)


def slurmctld(shift, at, *texts):
    shift.log(
        LOGS,
        f"AWSLogs/PCS/{CLUSTER}/slurmctld_25.05.log",
        at,
        *(reports.pcs_scheduler(at, CLUSTER, each) for each in texts),
    )


def node(shift, name, job=None, output=BOOTED, *, joins=True):
    instance = shift.launch(TAGS, output)
    if job:
        slurmctld(shift, shift.start - 5, f"sched: Allocate JobId={job} NodeList={name} #CPUs=8 Partition=gpu")
    scaling(shift, shift.start + 1, name, "LAUNCHED", "SCHEDULER_REQUESTED", instance_id=instance.id)
    if joins:
        scaling(shift, shift.start + 120, name, "ACTIVE", "BOOTSTRAP_SUCCESS", instance_id=instance.id)
    return instance


@story()
def pcs_ends_an_idle_node(shift):
    instance = node(shift, "gpu-1", 7)
    slurmctld(shift, shift.start + 600, "_job_complete: JobId=7 WEXITSTATUS 0", "_job_complete: JobId=7 done")
    scaling(shift, shift.end(instance, 20), "gpu-1", "TERMINATED", "SCHEDULER_REQUESTED", instance_id=instance.id)
    shift.run_until(40)
    shift.assert_nothing_was_raised()
    verdict = shift.verdict_on(instance.id)
    assert (verdict["cause"], verdict["cluster-name"], verdict["nodes"][0]["name"]) == ("scale-down", CLUSTER, "gpu-1")


@story()
def pcs_nodes_fail_with_no_logs_delivered(shift):
    unreachable = shift.launch(TAGS, [(640, TIMED_OUT)])
    bare = shift.launch(TAGS, [(40, script_error(NO_AGENT.strip())), (50, BOOTED[0][1])])
    shift.end(unreachable, 11, code=SELF)
    shift.end(bare, 31)
    shift.run_until(60)
    assert [shift.cause_of(each) for each in (unreachable, bare)] == ["cluster-join", "ami-mismatch"]


@story()
def a_pcs_bootstrap_hangs_and_is_given_up(shift):
    instance = node(shift, "gpu-1", 7, [(40, "+ mount -t nfs4 -o hard 10.0.0.4:/export /shared\n")], joins=False)
    blank = node(shift, "gpu-2", joins=False)
    shift.run_until(16)
    verdict = shift.verdict_on(instance.id)
    assert (verdict["cause"], verdict["jobs"][0]["fate"]) == ("shared-storage-mount", "delayed")
    for each, name in ((instance, "gpu-1"), (blank, "gpu-2")):
        scaling(shift, shift.end(each, 30), name, "TERMINATED", "BOOTSTRAP_FAILED", instance_id=each.id)
    shift.run_until(55)
    assert [shift.verdict_on(each.id)["rule"] for each in (instance, blank)] == ["life-stuck-mounting", "pcs-gave-up"]


@story()
def a_pcs_node_dies_under_a_job(shift):
    """Only the job completion log tells of the second node's job."""
    crashed, other = node(shift, "gpu-1", 7), node(shift, "gpu-2")
    shift.fleet.write(shift.start + 800, crashed.id, PANIC)
    at = shift.start + 19 * MINUTE
    slurmctld(
        shift, at, "error: Nodes gpu-1 not responding, setting DOWN", "requeue job JobId=7 due to failure of node gpu-1"
    )
    job = {"job_id": 8, "job_state": "NODE_FAIL", "node_details": [{"name": "gpu-2", "instance_id": other.id}]}
    shift.log(LOGS, f"AWSLogs/PCS/{CLUSTER}/jobcomp.log", at, reports.pcs_record(at, CLUSTER, fields=job))
    for each, name in ((crashed, "gpu-1"), (other, "gpu-2")):
        scaling(shift, shift.end(each, 20), name, "TERMINATED", "UNHEALTHY_NODE", instance_id=each.id)
    shift.run_until(45)
    (told,) = {each["job"]["id"]: each for each in shift.world.events("Job Interrupted")}.values()
    assert (told["job"]["id"], told["job"]["fate"], told["cause"]) == ("7", "requeued", "kernel-panic")
    verdict = shift.verdict_on(other.id)
    assert (verdict["cause"], verdict["jobs"][0]["id"]) == ("scheduler-terminated", "8")
    assert [shift.coroner("why", each)["verdict"]["cause"] for each in ("7", "gpu-1")] == ["kernel-panic"] * 2


@story()
def pcs_finds_a_bad_gpu_and_no_capacity(shift):
    instance = node(shift, "gpu-1")
    slurmctld(
        shift,
        shift.start + 400,
        "update_node: node gpu-1 reason set to: pcs-healthcheck:faulted/isolate GPU_XID_79 @2026-12-25T10:07:40Z",
    )
    for name in ("gpu-2", "gpu-3"):
        scaling(shift, shift.start + 60, name, "LAUNCH_FAILED", "INSUFFICIENT_CAPACITY", instance_type="p5.48xlarge")
    shift.run_until(25)
    assert "GPU_XID_79" in shift.verdict_on(instance.id)["message"]
    launch = max(shift.world.events("Launch Failed"), key=lambda each: each["revision"])
    assert (launch["cause"], launch["cluster-name"], launch["node-count"]) == ("insufficient-capacity", CLUSTER, 2)


@story()
def a_pcs_node_is_rebooted_or_replaced(shift):
    """The record of the job comes once the name has passed to the replacement."""
    dead, mended = node(shift, "gpu-1"), node(shift, "gpu-2")
    slurmctld(
        shift, shift.start + 400, "update_node: node gpu-2 reason set to: pcs-healthcheck:faulted/isolate GPU_XID_79 @"
    )
    slurmctld(shift, shift.start + 1200, "node gpu-2 returned to service")
    scaling(shift, shift.end(dead, 10), "gpu-1", "TERMINATED", "UNHEALTHY_NODE", instance_id=dead.id)
    heir = shift.launch(TAGS, after=630)
    for second, *codes in ((631, "LAUNCHED", "MAINTAIN_MIN_CAPACITY"), (750, "ACTIVE", "BOOTSTRAP_SUCCESS")):
        scaling(shift, shift.start + second, "gpu-1", *codes, instance_id=heir.id)
    job = {"job_id": 8, "job_state": "NODE_FAIL", "node_details": [{"name": "gpu-1", "instance_id": dead.id}]}
    shift.log(LOGS, "jobcomp.log", at := shift.start + 660, reports.pcs_record(at, CLUSTER, fields=job))
    scaling(shift, shift.end(heir, 30), "gpu-1", "TERMINATED", "SCHEDULER_REQUESTED", instance_id=heir.id)
    shift.run_until(55)
    assert [shift.cause_of(each) for each in (dead, heir, mended)] == ["scheduler-terminated", "scale-down", "none"]
    assert shift.verdict_on(dead.id)["jobs"][0]["id"] == "8"
