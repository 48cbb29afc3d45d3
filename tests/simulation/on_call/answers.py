"""Whoever is waiting, and what no other tool tells them."""

from coroner.model.base import iso
from coroner_sandbox.cluster_logs import VCPU_LIMIT
from tests.platforms.ec2.events import ICE, envelope, message
from tests.simulation.cluster import RESOURCE, SHUTDOWN
from tests.simulation.on_call.blame import XID_79, explained, fail_job
from tests.simulation.on_call.pages import UNNAMED, fail_action, protect
from tests.simulation.on_call.shift import BOOTED, MINUTE, REGION, LaggingCluster, story


@story()
def waiting_in_protected_mode(shift):
    fail_action(shift, UNNAMED)
    protect(shift, 5, 30, 40)
    shift.ship(shift.logs.job_submitted(shift.start + 10 * MINUTE, 99))
    shift.run_until(20)
    told = shift.coroner("why", "99")
    for part in (
        "It has waited since 2026-12-25 10:11 UTC",
        "The log does not give its queue",
        "prod is in protected mode, after user-script failures, since 2026-12-25 10:06 UTC",
        "update-compute-fleet --cluster-name prod --status START_REQUESTED",
    ):
        assert part in told["summary"], told["summary"]
    assert told["verdict"]["cause"] == "user-script"
    shift.run_until(40)
    assert "knows of nothing that holds it up" in shift.coroner("why", "99")["summary"]


@story()
def waiting_for_capacity(shift):
    names = [RESOURCE.node_name(number) for number in (1, 2)]
    shift.ship(shift.logs.launch_failed(shift.start + 60, RESOURCE, names, 7, (ICE, message(ICE, "p5.48xlarge"))))
    shift.ship(shift.logs.job_submitted(shift.start + 180, 8))
    shift.run_until(8)
    requeued, new = (shift.coroner("why", job) for job in ("7", "8"))
    assert ("in queue gpu" in requeued["summary"], "does not give its queue" in requeued["summary"]) == (True, False)
    assert "does not give its queue, so this may not apply" in new["summary"]
    for told in (requeued, new):
        assert "Launches for queue gpu have failed since 2026-12-25 10:02 UTC" in told["summary"]
        assert "p5.48xlarge is sold in us-east-1a, us-east-1f." in told["verdict"]["remedy"]


@story()
def failed_by_itself(shift):
    node = shift.cluster.launch(shift.start, job=1, output=BOOTED)
    said = {
        "OOM failure": "ran out of memory",
        "WTERMSIG 11": "was ended by signal 11 (SIGSEGV)",
        "WEXITSTATUS 3": "exited with status 3",
    }
    for job, how in enumerate(said, 2):
        shift.ship(shift.logs.job_submitted(shift.start + 200, job))
        shift.cluster.allocate(shift.start + 300, job, node)
        shift.ship(shift.logs.job_completed(shift.start + 400, job, how))
    shift.run_until(12)
    for job, words in enumerate(said.values(), 2):
        assert shift.coroner("why", str(job))["summary"].startswith(f"It failed by itself: it {words}")
    assert not shift.world.events()


@story()
def the_number_to_ask_for(shift):
    """The quota is 64, of which 32 are in use. Each of the two nodes has 192 vCPUs."""
    shift.ship(shift.logs.launch_failed(shift.start + 60, RESOURCE, ["gpu-dy-p5-1", "gpu-dy-p5-2"], 7, VCPU_LIMIT))
    shift.run_until(25)
    (quota,) = shift.world.events("Launch Failed")[-1]["quotas"]
    assert [quota[each] for each in ("code", "value", "used", "needed")] == ["L-417A185B", 64, 32, 416]
    assert quota["command"].endswith(f"--quota-code L-417A185B --desired-value 416 --region {REGION}")


@story()
def capacity_block_ends(shift):
    block = {"reservation_id": "cr-0abc", "lifecycle": "capacity-block", "output": BOOTED}
    shift.cluster.launch_many(shift.start, 7, [1, 2], **block)
    shift.cluster.launch(shift.start, 8, number=3, **block)
    shift.cluster.launch(shift.start, 9, number=4, output=BOOTED)
    shift.ship(shift.logs.job_completed(shift.start + 400, 8))
    at = shift.start + 10 * MINUTE
    for delay in (2, 50):
        shift.world.send(
            envelope("aws.ec2", "Capacity Block Expiration Warning", at, {"capacity-reservation-id": "cr-0abc"}),
            at + delay,
        )
    shift.run_until(16)
    (event,) = shift.world.events("Capacity Block Ending")
    assert [node["name"] for node in event["nodes"]] == [RESOURCE.node_name(number) for number in (1, 2, 3)]
    assert ([job["id"] for job in event["jobs"]], event["termination-time"]) == (["7"], iso(at + 600))
    assert [each.attributes["severity"] for each in shift.messages()] == ["ticket"]


def summary_of(shift, job):
    return shift.coroner("why", str(job))["summary"]


@story()
def a_later_attempt_fails_by_itself(shift):
    faulty, sound = (shift.cluster.launch(shift.start, job=job, output=BOOTED) for job in (7, 1))
    shift.cluster.syslog(shift.start + 600, faulty, f"kernel: {XID_79}")
    shift.ship(shift.logs.job_completed(shift.start + 604, 7, "WEXITSTATUS 1"))
    fail_job(shift, 7, sound, shift.start + 900, shift.start + 1200, "OOM failure")
    shift.run_until(25)
    assert "Its last attempt failed by itself: it ran out of memory" in summary_of(shift, 7)


@story()
def cancelled_and_requeued(shift):
    def log(job, *lines):
        shift.ship(shift.logs.job_submitted(shift.start + 10, job))
        shift.ship(shift.logs.slurmctld(shift.start + 500, *(each.format(f"JobId={job}") for each in lines)))

    fail_action(shift, UNNAMED)
    protect(shift, 5, 30, 15)
    done = "_job_complete: {} done"
    log(70, "_job_complete: {} WEXITSTATUS 1", "_job_complete: requeue {} per user/system request", done)
    log(71, "Requeuing {}")
    log(72, "_slurm_rpc_kill_job: REQUEST_KILL_JOB {}_[1-5] uid 1000")
    log(73, "_job_complete: {} WTERMSIG 126", "_job_complete: {} cancelled by interactive user", done)
    log(74, "_kill_dependent: Job dependency can't be satisfied, cancelling {}")
    log(75, "job_signal: 9 of pending {} successful")
    log(76, "_job_complete: {} WTERMSIG 126", "_job_complete: {} cancelled by node failure", done)
    log(80, "_job_complete: {}_1(81) WEXITSTATUS 0", "_job_complete: {}_1(81) done")
    shift.run_until(14)
    assert all("protected mode" in summary_of(shift, job) for job in (70, 71))
    assert {summary_of(shift, job) for job in (72, 73, 74, 75)} == {"No node failure is known to have hit it."}
    assert summary_of(shift, 76) == "It was ended for the failure of a node; no verdict says why."
    assert "such as 80_1" in summary_of(shift, 80)


@story()
def why_and_explain_agree(shift):
    reclaimed, slow = (shift.cluster.launch(shift.start, job=job, output=BOOTED) for job in (7, 8))
    shift.ship(shift.logs.job_completed(shift.start + 590, 7, "WTERMSIG 15"))
    shift.fleet.terminate(shift.start + 600, reclaimed.id, code="Server.SpotInstanceTermination", last_words=SHUTDOWN)
    shift.fleet.impair(shift.start + 400, slow.id, ["performance"])
    shift.ship(shift.logs.job_completed(shift.start + 900, 8, "WEXITSTATUS 1"))
    shift.run_until(25)
    assert "so resubmit it" in summary_of(shift, 7)
    assert summary_of(shift, 8).startswith("It failed by itself")


@story()
def the_same_name_in_another_cluster(shift):
    other = LaggingCluster(shift.world, "dev")
    faulty, sound = (
        shift.cluster.launch(shift.start, job=1, output=BOOTED),
        other.launch(shift.start, job=7, output=BOOTED),
    )
    shift.cluster.syslog(shift.start + 600, faulty, f"kernel: {XID_79}")
    other.ship(other.logs.job_completed(shift.start + 900, 7, "WEXITSTATUS 1"))
    shift.run_until(20)
    assert sound.name == faulty.name
    assert explained(shift, 7, sound, shift.start + 180, shift.start + 900) == ("job", False, None)


@story()
def retries_need_no_more_quota(shift):
    for attempt in range(4):
        names = [RESOURCE.node_name(2 * attempt + each) for each in (1, 2)]
        shift.ship(shift.logs.launch_failed(shift.start + 60 + attempt * 150, RESOURCE, names, 7, VCPU_LIMIT))
    shift.run_until(15)
    launches = shift.world.events("Launch Failed")
    assert max(each["node-count"] for each in launches) == 8
    assert {quota["needed"] for each in launches for quota in each["quotas"]} - {None} == {416}
