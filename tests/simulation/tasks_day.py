"""What a million ECS task changes a day add to the bill: an hour of them, beside the same hosts with no ECS."""

import json

from coroner.model.base import epoch
from coroner_sandbox import fleet_reports as reports
from coroner_sandbox.ec2 import Machine
from tests.fakes.rules import delivered
from tests.fakes.world import World
from tests.simulation.cluster import SHUTDOWN
from tests.simulation.costs import costs
from tests.simulation.on_call.shift import BOOTED

HOUR, HOURS_A_MONTH = 3600, 730
CHANGES, HOSTS, TASKS_LOST = 1_000_000 // 24, 40, 8
"""In an hour. Each host lives for half of it, and one in four takes tasks with it."""


def hour(*, on_ecs):
    world = World(charge_cpu=True)
    events, start = [], world.now
    for number in range(HOSTS):
        at = start + number * HOUR / HOSTS / 3
        tags = {"aws:autoscaling:groupName": "workers"} | ({"AmazonECSManaged": ""} if on_ecs else {})
        host = world.fleet.launch(at, Machine(tags=tags, output=BOOTED))
        world.fleet.terminate(at + HOUR / 2, host.id, last_words=SHUTDOWN)
        if on_ecs:
            changes = range(1, CHANGES // HOSTS + 1)
            events.append(reports.taken_out(at + HOUR / 2, "workers", host.id, reports.SCALE_IN))
            events += [reports.host_changed(at + 60 + each, host.id, each) for each in changes]
            events += [
                reports.task_changed(at + 60 + each, "1", "STOPPED", "Essential container exited") for each in changes
            ]
            lost = range(TASKS_LOST if number % 4 == 0 else 0)
            events += [
                reports.task_changed(at + HOUR / 2 + 30, f"{number}-{each}", "STOPPED", reports.host_ended(host.id))
                for each in lost
            ]
    passed = list(filter(None, map(delivered, events)))
    for each in passed:
        world.network.usage["sqs-requests"] += 1
        world.send(each, epoch(each["time"]))
    world.run(HOUR)
    return {
        "events": len(events),
        "delivered": len(passed),
        "month-usd": round(sum(costs(world).values()) * HOURS_A_MONTH, 2),
    }


if __name__ == "__main__":
    print(json.dumps({"without": hour(on_ecs=False), "with": hour(on_ecs=True)}))
