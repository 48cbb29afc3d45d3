"""Whoever is waiting, and what no other tool tells them."""

from coroner.model.base import iso
from coroner_sandbox.cluster_logs import VCPU_LIMIT
from tests.platforms.ec2.events import ICE, envelope, message
from tests.simulation.cluster import RESOURCE
from tests.simulation.on_call.pages import UNNAMED, fail_action, protect
from tests.simulation.on_call.shift import BOOTED, MINUTE, REGION, story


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
