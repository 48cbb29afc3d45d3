"""One problem, one page."""

import string

from coroner_sandbox.ec2 import Machine
from coroner_sandbox.ec2.fleet import SELF
from tests.diagnosis.logs import PANIC
from tests.platforms.ec2.events import create_fleet, run_instances, scaling
from tests.simulation.bootstrap import Bootstrap
from tests.simulation.cluster import RESOURCE
from tests.simulation.on_call.shift import ACCOUNT, BOOTED, MINUTE, REGION, story

POWER_DOWN = "reboot: Power down\n"
FAILED = "Failed to execute OnNodeConfigured script 1 s3://site/setup.sh, return code: 1.\n"
UNNAMED = "site-enrol: error: rack 12 is not in the inventory\n"
NO_PACKAGE = "No match for argument: openmpi5-devel\nError: Unable to find a match: openmpi5-devel\n"
REFUSED = "mount.nfs4: access denied by server while mounting 10.0.0.4:/fsx\n"
WORKERS = {"aws:autoscaling:groupName": "workers"}


def fail_action(shift, stderr, *, late=None, console=FAILED, numbers=range(1, 13), **machine):
    """Nodes fail their custom action in their third minute. `late` is the most that a report takes to arrive."""
    nodes = shift.cluster.launch_many(shift.world.now, 7, numbers, joins_after=None, output=[(100, console)], **machine)
    for node in nodes:
        at = node.launched_at + shift.random.uniform(130, 190)
        shift.ship(shift.logs.script_failed(at, node, stderr), late and shift.random.uniform(5, late))
        shift.fleet.terminate(at + 10, node.id, code=SELF, last_words=POWER_DOWN)
        shift.ship(shift.logs.died_in_bootstrap(at + 60, node))
    return nodes


def protect(shift, since, until, minutes):
    shift.ship(shift.logs.protected(shift.start + since * MINUTE, RESOURCE.queue))
    for minute in range(minutes):
        shift.cluster.loop(shift.start + minute * MINUTE + 30, "PROTECTED" if since <= minute < until else "RUNNING")


def assert_one_incident_in_protected_mode(shift, cause):
    protect(shift, 5, 70, 80)
    shift.run_until(68)
    (incident,) = shift.incidents("open", "quiet", "resolved")
    assert len(shift.pages()) == 1, [each.subject for each in shift.pages()]
    assert [incident[each] for each in ("status", "kind", "cause", "severity")] == [
        "open",
        "protected-mode",
        cause,
        "page",
    ]
    assert (incident["node-count"] >= 10, incident["job-count"]) == (True, 1), incident
    assert "update-compute-fleet --cluster-name prod" in incident["remedy"]
    shift.run_until(80)
    assert [each["incident-id"] for each in shift.incidents("open", "resolved")] == [incident["incident-id"]]
    assert len(shift.world.events("Incident Resolved")) == len(shift.pages()) == 1
    return incident


@story()
def protected_mode(shift):
    """Protected mode also ends the two nodes that were still booting."""
    fail_action(shift, UNNAMED)
    booting = shift.cluster.launch_many(shift.start + 200, 7, [13, 14], joins_after=None, output=[(0, "Booting\n")])
    shift.ship(shift.logs.queue_emptied(shift.start + 5 * MINUTE + 1, *booting))
    for node in booting:
        shift.fleet.terminate(shift.start + 5 * MINUTE + 2, node.id, last_words=POWER_DOWN)
    incident = assert_one_incident_in_protected_mode(shift, "user-script")
    assert len(shift.incidents()) == 1, [each["message"] for each in shift.incidents()]
    assert f"coroner why {incident['incident-id']} --account {ACCOUNT} --region {REGION}" in shift.pages()[0].body


@story()
def cause_revised_after_the_page(shift):
    fail_action(shift, NO_PACKAGE, late=15 * MINUTE)
    incident = assert_one_incident_in_protected_mode(shift, "package-install")
    assert {each["merged-into"] for each in shift.incidents("merged")} <= {
        each["incident-id"] for each in shift.incidents()
    }
    assert shift.coroner("why", "gpu-dy-p5-1")["incidents"][0]["id"] == incident["incident-id"]


@story()
def protected_mode_before_any_verdict(shift):
    for node in shift.cluster.launch_many(
        shift.start, 7, range(1, 13), joins_after=None, output=[(100, REFUSED)], nitro=False
    ):
        life = shift.fleet.terminate(shift.start + 150, node.id, code=SELF, last_words=POWER_DOWN)
        life.blank_gap, life.final_posted_at = True, shift.start + shift.random.uniform(7, 20) * MINUTE
        shift.ship(shift.logs.died_in_bootstrap(shift.start + 240, node))
    assert_one_incident_in_protected_mode(shift, "shared-storage-mount")


def die(shift, count, console, *, within=60, after=0, tags=WORKERS):
    for number in range(count):
        at = shift.world.now + after + shift.random.uniform(0, within)
        instance = shift.fleet.launch(at, Machine(tags=tags, output=[(30, console(number) + POWER_DOWN)]))
        shift.fleet.terminate(at + 120, instance.id, code=SELF)


def script_error(text):
    return f"{text}\nFailed to run module scripts-user (scripts in /var/lib/cloud/instance/scripts)\n"


def assert_one_page_for(shift, count):
    shift.run_until(28)
    (incident,) = shift.incidents("open", "quiet", "resolved")
    assert (len(shift.pages()), incident["cause"]) == (1, "user-script")
    assert len(shift.messages()) <= 6, [each.subject for each in shift.messages()]
    assert shift.coroner("list", "--incidents")["node-count"] == count
    return incident


@story()
def temporary_names(shift):
    def console(_):
        name = "".join(shift.random.choices(string.ascii_letters + string.digits, k=6))
        return script_error(f"stage: error: cannot unpack /scratch/build.{name}/site.tar")

    die(shift, 300, console)
    assert_one_page_for(shift, 300)


@story()
def a_thousand_fingerprints(shift):
    die(shift, 1000, lambda _: script_error(f"error: no {''.join(shift.random.choices('ghkmnprsuvwx', k=9))} here"))
    assert len(assert_one_page_for(shift, 1000)["variants"]) == 3
    assert len({each["fingerprint"] for each in shift.world.events("Instance Diagnosed")}) == 1000


@story()
def several_causes_at_once(shift):
    for console in (REFUSED, PANIC, script_error(UNNAMED)):
        die(shift, 4, lambda _, console=console: console)
    shift.run_until(28)
    (page,) = shift.pages()
    assert page.body.count("Also failing") == 2
    assert sorted(each["severity"] for each in shift.incidents()) == ["page", "ticket", "ticket"]


@story()
def a_second_problem_pages_too(shift):
    die(shift, 12, lambda _: REFUSED)
    die(shift, 12, lambda _: PANIC, after=25 * MINUTE)
    shift.run_until(50)
    assert [each.attributes["cause"] for each in shift.pages()] == ["shared-storage-mount", "kernel-panic"]


@story()
def two_nodes_retried(shift):
    for attempt in range(6):
        fail_action(shift, UNNAMED, numbers=[1, 2])
        shift.run_until(6 * attempt + 6)
    shift.run_until(55)
    incident = shift.coroner("list", "--incidents", "--cause", "user-script")
    assert [incident[each] for each in ("node-count", "case-count", "job-count")] == [2, 12, 1]
    assert not shift.pages()


def install_quietly(shift, job, joins_after):
    boots = [Bootstrap(shift.cluster, job=job, joins_after=joins_after) for _ in range(12)]
    for boot in boots:
        boot.reach_custom_action().print(200, "+ spack install --no-cache gromacs")
    return [boot.node for boot in boots]


@story()
def quiet_install(shift):
    """The first nodes have nothing to be judged by. The next are as slow as those, and the last never join."""
    install_quietly(shift, 7, 16 * MINUTE)
    shift.run_until(30)
    assert {each.attributes["severity"] for each in shift.messages()} == {"ticket"}
    assert not [each for each in shift.world.events() if "POWER_DOWN_FORCE" in each.get("remedy", "")]
    assert len(shift.incidents("resolved")) == len(shift.incidents()) == 1

    slow = install_quietly(shift, 8, 17 * MINUTE)
    shift.run_until(60)
    assert [shift.verdict_on(each.id) for each in slow] == [None] * 12

    install_quietly(shift, 9, None)
    shift.run_until(92)
    (page,) = shift.pages()
    assert "healthy nodes pass that step in about" in page.body


@story()
def hang_in_a_quick_pool(shift):
    shift.cluster.launch_many(shift.start, 6, range(101, 105), output=BOOTED)
    shift.run_until(15)
    install_quietly(shift, 7, None)
    shift.run_until(15 + 14)
    (page,) = shift.pages()
    assert "healthy nodes join in about 3 min" in page.body


def twelve_denied(shift, at, **request):
    event = run_instances(at, "Client.UnauthorizedOperation", **request)
    event["detail"]["requestParameters"]["instancesSet"]["items"][0]["minCount"] = 12
    shift.world.send(event, at + shift.random.uniform(2, 30))


@story()
def a_strangers_launch(shift):
    twelve_denied(shift, shift.start + 10)
    shift.run_until(30)
    assert {each.attributes["severity"] for each in shift.messages()} == {"ticket"}
    shift.world.send(create_fleet(shift.world.now, "UnauthorizedOperation", wanted=12), shift.world.now + 5)
    shift.run_until(40)
    assert [each.attributes["fleet"] for each in shift.pages()] == ["prod"]


@story(watch=({"team": ("ml",)},))
def launches_of_other_teams(shift):
    for team in ("ml", "web", None):
        twelve_denied(
            shift, shift.start + 10, tags={"team": team} if team else None, arn=f"arn:aws:iam::{ACCOUNT}:user/{team}"
        )
        group = f"{team}-workers"
        if team:
            shift.fleet.launch(
                shift.start - 3600, Machine(tags={"aws:autoscaling:groupName": group, "team": team}), announce=False
            )
        shift.world.send(scaling(shift.start + 20, "UnauthorizedOperation", group), shift.start + 25)
    shift.run_until(30)
    told = {
        each["cluster-name"] or each["requests"][0]["caller"].rpartition("/")[2]
        for each in shift.world.events("Launch Failed")
    }
    assert told == {"ml", "ml-workers", "None-workers"}  # nothing shows the tags of a group that has no instance


@story()
def head_node_panics(shift):
    for minute in range(5):
        shift.cluster.loop(shift.start + minute * MINUTE)
    shift.fleet.write(shift.start + 270, shift.logs.head.id, PANIC)
    shift.fleet.impair(shift.start + 330, shift.logs.head.id)
    shift.run_until(9)
    (page,) = shift.pages()
    assert page.subject == "[page] The head node failed in prod: kernel-panic"
    shift.run_until(40)
    (incident,) = shift.incidents()
    assert [incident[each] for each in ("role", "kind", "status")] == ["head", "clustermgtd-silent", "open"]
    assert len(shift.pages()) == 1


@story()
def new_image_and_cluster_update(shift):
    version = "aws:ec2launchtemplate:version"
    tags = shift.cluster.machine().tags
    for node in shift.cluster.launch_many(
        shift.start, 6, [1, 2], output=BOOTED, image="ami-0good", tags=tags | {version: "4"}
    ):
        shift.cluster.scale_down(shift.start + 900, node)
    shift.ship(shift.logs.job_completed(shift.start + 250, 6))
    reason = "update_node: node gpu-dy-p5-9 reason set to: updating node state during cluster update"
    shift.ship(shift.logs.slurmctld(shift.start + 25 * MINUTE, reason))
    shift.run_until(30)
    fail_action(shift, UNNAMED, image="ami-0bad", tags=tags | {version: "5"})
    shift.run_until(45)
    (incident,) = shift.incidents("open")
    assert [
        (each["name"], each["first-bad"], each["last-good"], each["time"][11:16]) for each in incident["what-changed"]
    ] == [
        ("image", "ami-0bad", "ami-0good", "10:31"),
        ("launch-template-version", "5", "4", "10:31"),
        ("cluster-update", None, None, "10:26"),
    ]
    assert (
        "image ami-0bad, first launched at 2026-12-25 10:31 UTC; the last good one was ami-0good"
        in shift.pages()[0].body
    )
