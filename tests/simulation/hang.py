"""Many nodes hang in bootstrap at once: `python -m tests.simulation.hang`. It prints the figures as JSON."""

import json

from coroner_sandbox import consoles
from tests.fakes.world import World
from tests.simulation.cluster import Cluster
from tests.simulation.storm import FAULTS, WEATHER, is_page, most_within

_PER_JOB = 500
HUNG = [(0, consoles.hung_mount()[1][1][-3000:])]


def run(nodes=2000):
    world = World(behaviour=WEATHER, faults=FAULTS, seed=1)
    cluster, start = Cluster(world), world.now + 60
    for job, first in enumerate(range(0, nodes, _PER_JOB), 1):
        numbers = range(first + 1, min(first + _PER_JOB, nodes) + 1)
        cluster.launch_many(start, job, numbers, joins_after=None, output=HUNG)
    world.run(60 + 35 * 60)
    told = [each.at - start for each in world.ports.bus.events if each.detail_type == "Instance Unhealthy"]
    return {
        "nodes": nodes,
        "unhealthy-events": len(world.events("Instance Unhealthy")),
        "first-minute": round(min(told) / 60, 1),
        "last-minute": round(max(told) / 60, 1),
        "incidents": len(world.events("Incident Opened")),
        "pages": len({each.subject for each in world.ports.topic.notifications if is_page(each)}),
        "most-reads-in-10-seconds": most_within([at for at, *_ in world.ec2.console_reads], 10),
        "throttled-by-ec2": world.api.throttled["GetConsoleOutput"],
        "dead-letters": len(world.dead_letters()),
    }


if __name__ == "__main__":
    print(json.dumps(run()))
