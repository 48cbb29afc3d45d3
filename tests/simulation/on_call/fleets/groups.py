"""Auto Scaling groups."""

from coroner_sandbox import fleet_reports as reports
from coroner_sandbox.ec2.fleet import SPOT
from tests.diagnosis.logs import PANIC
from tests.platforms.ec2.events import scaling
from tests.simulation.cluster import SHUTDOWN
from tests.simulation.on_call.pages import NO_PACKAGE, REFUSED, WORKERS, script_error
from tests.simulation.on_call.shift import BOOTED, MINUTE, story


def take_out(shift, instance, minutes, why, before="", **how):
    shift.send(reports.taken_out(shift.end(instance, minutes, **how) - 2, "workers", instance.id, why, before))


@story()
def a_group_ends_instances_as_a_routine(shift):
    alarm = "At 2026-12-25T10:00:00Z a monitor alarm ELB-health-check-low in state ALARM triggered policy down. "
    zones = "At 2026-12-25T10:00:00Z instances were launched to balance instances in zones a b with other zones. "
    ends = [
        (reports.SCALE_IN, alarm, "to shrink its group"),
        (reports.SCALE_IN, zones, "to balance its zones"),
        ("an instance refresh", "", "in an instance refresh"),
        ("a maximum instance lifetime constraint", "", "at its maximum lifetime"),
        ("a user request, shrinking the capacity from 2 to 1", "", "on request"),
        ("an EC2 instance rebalance recommendation", "", "before EC2 could reclaim it"),
    ]
    instances = [shift.launch(WORKERS) for _ in ends]
    for instance, (why, before, _) in zip(instances, ends, strict=True):
        take_out(shift, instance, 8, why, before)
    shift.run_until(30)
    shift.assert_nothing_was_raised()
    for instance, (_, _, words) in zip(instances, ends, strict=True):
        assert words in shift.verdict_on(instance.id)["message"]


@story()
def a_group_replaces_its_instances_in_a_loop(shift):
    instances = [shift.launch(WORKERS, after=6 * MINUTE * turn) for turn in range(12)]
    for turn, instance in enumerate(instances):
        take_out(shift, instance, 6 * turn + 5.5, reports.BALANCER)
    shift.run_until(85)
    (incident,) = shift.incidents()
    assert (incident["cause"], incident["cluster-name"], len(shift.pages())) == ("node-unresponsive", "workers", 1)
    assert reports.BALANCER in incident["evidence"][0]["text"]
    assert "aws elbv2 describe-target-health" in incident["remedy"]


@story()
def the_console_has_the_root_of_a_failed_check(shift):
    broken, crashed = shift.launch(WORKERS, [(40, script_error(NO_PACKAGE)), (50, BOOTED[0][1])]), shift.launch(WORKERS)
    shift.fleet.write(shift.start + 400, crashed.id, PANIC)
    take_out(shift, broken, 7, reports.BALANCER)
    take_out(shift, crashed, 9, "an EC2 instance status check failure")
    shift.run_until(35)
    assert [shift.cause_of(each) for each in (broken, crashed)] == ["package-install", "kernel-panic"]


@story()
def already_terminated_is_no_cause(shift):
    reclaimed, ended = shift.launch(WORKERS, after=-7200), shift.launch(WORKERS, after=-7200)
    for instance, how in ((reclaimed, {"code": SPOT}), (ended, {})):
        shift.send(reports.taken_out(shift.end(instance, 2, **how) + 90, "workers", instance.id, reports.ALREADY_DEAD))
    shift.run_until(30)
    assert [shift.cause_of(each) for each in (reclaimed, ended)] == ["spot-interruption", "requested"]


@story()
def an_abandoned_launch_hook(shift):
    text = "Instance failed to complete user's Lifecycle Action: Lifecycle Action with token 1f0c was abandoned: "
    mounting, silent = shift.launch(WORKERS, [(40, REFUSED)]), shift.launch(WORKERS)
    for instance, why in ((mounting, "Heartbeat Timeout"), (silent, "Lifecycle Action Completed with ABANDON Result")):
        at = shift.end(instance, 12)
        failed = reports.activity("Launch Unsuccessful", at, "workers", instance.id, StatusMessage=text + why)
        shift.send(failed)
    shift.run_until(40)
    assert shift.cause_of(mounting) == "shared-storage-mount"
    assert [shift.verdict_on(silent.id)[each] for each in ("rule", "stage")] == ["group-hook-abandoned", "bootstrap"]
    assert not shift.world.events("Launch Failed")


@story()
def the_warm_pool(shift):
    stopped, running = (shift.launch(WORKERS, [(20, "Installing the agent\n")]) for _ in range(2))
    for each in (stopped, running):
        shift.send(reports.activity("Launch Successful", shift.start + 5, "workers", each.id, Destination="WarmPool"))
    shift.fleet.stop(shift.start + 70, stopped.id, last_words=SHUTDOWN)
    shift.run_until(30)
    shift.assert_nothing_was_raised()
    assert (shift.verdict_on(stopped.id)["rule"], shift.verdict_on(running.id)) == ("group-warmed-it", None)


@story(watch=({"team": ("ml",)},))
def a_failed_launch_has_the_name_of_its_instances(shift):
    def tags(**request):
        given = {
            "eks:cluster-name": "train",
            "eks:nodegroup-name": "gpu",
            "team": request["Filters"][0]["Values"][0][4:],
        }
        return {"Tags": [{"Key": key, "Value": value, "PropagateAtLaunch": True} for key, value in given.items()]}

    shift.world.ports.services.replies["autoscaling:DescribeTags"] = tags
    for group in ("eks-ml", "eks-web"):
        for minute in (1, 3, 5):
            shift.world.send(scaling(at := shift.start + minute * MINUTE, "UnauthorizedOperation", group), at + 5)
    shift.run_until(25)
    last = {each["case-id"]: each for each in shift.world.events("Launch Failed")}
    assert [each["cluster-name"] for each in last.values()] == ["train"]


@story()
def a_check_fails_only_after_the_death(shift):
    ended, given_up = shift.launch(WORKERS, after=-7200), shift.launch(WORKERS)
    shift.send(reports.taken_out(shift.end(ended, 2) + 100, "workers", ended.id, reports.BALANCER))
    take_out(shift, given_up, 5, "a launch failure")
    shift.run_until(30)
    assert (shift.cause_of(ended), shift.verdict_on(given_up.id)["rule"]) == ("requested", "group-launch-failed")
