"""Sick nodes on the sandbox, in real time and with a default deployment's waits: `python -m tests.e2e.sickness`.

In one cluster a node hangs, one boots slowly, the head node panics and two GPUs log Xids. The last three happen while
Coroner is busiest with a second cluster, all of whose nodes have hung.
"""

import argparse
import json
import sys
import time
from collections import Counter
from datetime import datetime

import msgspec

from coroner.model.settings import Settings
from coroner_sandbox import consoles
from coroner_sandbox.cluster_logs import Line
from coroner_sandbox.pace import REAL
from coroner_sandbox.sandbox import deployed
from coroner_sandbox.waiting import eventually
from tests.e2e.deaths import report
from tests.e2e.queues import drain, record_of
from tests.e2e.test_sick_nodes import GENERAL, GPU, UNHEALTHY, XID_13, XID_79
from tests.simulation.storm import most_within

MINUTE = 60
PER_JOB = 500
PANIC = "[86801.2] Kernel panic - not syncing: Fatal exception in interrupt\r\n"
LONGEST = 45
"""Minutes, after which a node that has not been told counts as lost."""


class Story:
    def __init__(self, sandbox):
        self.sandbox = sandbox
        self.small, self.large = sandbox.cluster("small"), sandbox.cluster("large")
        self.began, self.minute = time.time(), 0
        self.crowd = []
        self.limits = {}
        """By name: an instance, the cause that it must be given, from when, and within how many minutes."""
        self.well = []

    def play(self, crowd_size):
        small, fleet = self.small, self.sandbox.fleet
        [hung] = hang(small, [1], job=1)
        self.limits["hung-mount"] = (hung.id, "shared-storage-mount", hung.launched_at, 12)
        [slow] = small.resume(GENERAL, [2], 2, consoles.slow_bootstrap(seconds_a_step=100))
        [buggy], [broken] = (small.resume(GPU, [job], job, consoles.healthy()) for job in (13, 79))
        self.well = [slow.id, buggy.id]

        self.wait_until(2)
        small.join(buggy)
        small.join(broken)
        for job, first in enumerate(range(0, crowd_size, PER_JOB), 1):
            self.crowd += hang(self.large, range(first + 1, min(first + PER_JOB, crowd_size) + 1), job)

        self.wait_until(14)
        fleet.write(small.logs.head.id, PANIC)
        self.wait_until(15)
        self.wait_for_a_sweep()
        fleet.impair(small.logs.head.id)
        self.limits["panic"] = (small.logs.head.id, "kernel-panic", time.time(), 5)
        self.limits["xid-79"] = (broken.id, "gpu-hardware", time.time(), 5)
        small.ship(small.logs.syslog(time.time(), buggy, XID_13) + small.logs.syslog(time.time(), broken, XID_79))
        self.wait_until(20)
        small.join(slow)

        while self.minute < LONGEST and {node.id for node in self.crowd} - self.told().keys():
            self.wait_until(self.minute + 1)
        self.wait_until(self.minute + 3)  # for the sweep, and for any repeat

    def wait_until(self, minute):
        while self.minute < minute:
            self.minute += 1
            time.sleep(max(0, self.began + self.minute * MINUTE - time.time()))
            for cluster in (self.small, self.large):
                cluster.ship(cluster.logs.heartbeat(time.time()))
            reads = len(self.sandbox.calls("GetConsoleOutput").times)
            report(f"Minute {self.minute}: {reads} consoles read, {len(self.told())} instances told")

    def wait_for_a_sweep(self):
        """A status check that fails just after one waits longest."""
        asked = len(self.sandbox.calls("DescribeInstanceStatus").times)
        eventually(lambda: len(self.sandbox.calls("DescribeInstanceStatus").times) > asked, "a sweep")
        time.sleep(3)

    def told(self):
        """The first `Instance Unhealthy` about each instance."""
        return {event["detail"]["instance"]["id"]: event for event in reversed(self.events(UNHEALTHY))}

    def events(self, detail_type):
        """Each once, however often it was delivered."""
        events = [event for event in self.sandbox.consumer.events() if event["detail-type"] == detail_type]
        return list({event["detail"]["event-id"]: event for event in reversed(events)}.values())[::-1]


def hang(cluster, numbers, job):
    nodes = cluster.resume(GENERAL, numbers, job, consoles.hung_mount())
    cluster.ship(Line(time.time(), node.stream("chef-client"), "  * mount[/shared] action mount") for node in nodes)
    return nodes


def minutes(event, since):
    return round((datetime.fromisoformat(event["time"]).timestamp() - int(since)) / MINUTE, 2)


def audit_singles(story):
    """Yields each figure's name, its value, and whether that is as it must be."""
    told = story.told()
    for name, (instance_id, cause, since, limit) in story.limits.items():
        event = told.get(instance_id)
        taken = minutes(event, since) if event and event["detail"]["cause"] == cause else None
        yield f"{name}-minutes", taken, taken is not None and taken <= limit
        if name == "xid-79":
            jobs = [job["id"] for job in event["detail"]["jobs"]] if event else []
            yield "xid-79-jobs", jobs, jobs == ["79"]
    alarms = sum(len(story.sandbox.consumer.about(each)) for each in story.well)
    yield "false-alarms", alarms, alarms == 0
    repeats = len(story.events(UNHEALTHY)) - len(told)
    yield "told-again", repeats, repeats == 0


def audit_crowd(story):
    told = story.told()
    events = {node: told[node.id] for node in story.crowd if node.id in told}
    causes = Counter(event["detail"]["cause"] for event in events.values())
    yield "crowd", causes, causes == {"shared-storage-mount": len(story.crowd)}
    taken = [minutes(event, node.launched_at) for node, event in events.items()]
    yield "crowd-first-and-last-minutes", [min(taken, default=None), max(taken, default=None)], True
    opened = story.sandbox.consumer.about(story.large.name, "Incident Opened")
    incidents = len({event["detail"]["incident-id"] for event in opened})
    yield "crowd-incidents", incidents, incidents == 1
    yield "crowd-incident-minutes", minutes(opened[0], story.crowd[0].launched_at) if opened else None, True


def audit_budgets(sandbox):
    settings = Settings()
    for action, rate in (
        ("GetConsoleOutput", settings.console_reads_per_second),
        ("FilterLogEvents", settings.log_reads_per_second),
    ):
        calls = sandbox.calls(action)
        most = most_within(calls.times, 10)
        # A call arrives a little after its slot, so a window can hold some of the second before it.
        yield action, {"calls": len(calls.times), "most-in-10-seconds": most}, most <= 11 * rate
    throttled = sandbox.calls("GetConsoleOutput").throttled
    yield "throttled", throttled, throttled == 0
    sqs = sandbox.endpoint.session.client("sqs")
    dead = sum(len(drain(sqs, queue)) for queue in msgspec.structs.astuple(record_of(sandbox).failures))
    yield "dead-letters", dead, dead == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--crowd", type=int, default=2000, help="how many nodes of the second cluster hang")
    crowd_size = parser.parse_args().crowd
    if crowd_size < 10:
        parser.error("a crowd is at least 10 nodes")
    with deployed(report, REAL) as sandbox:
        story = Story(sandbox)
        story.play(crowd_size)
        figures = [*audit_singles(story), *audit_crowd(story), *audit_budgets(sandbox)]
    missed = [name for name, _, met in figures if not met]
    print(json.dumps({**{name: value for name, value, _ in figures}, "missed": missed}))
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
