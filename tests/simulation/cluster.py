"""A ParallelCluster in a simulated world: its instances, and the lines that its daemons log about them."""

from collections import defaultdict
from dataclasses import replace
from itertools import count

from coroner.model.logs import LogLine
from coroner_sandbox import consoles
from coroner_sandbox.cluster_logs import ClusterLogs, ComputeResource, Node
from coroner_sandbox.ec2 import Machine

RESOURCE = ComputeResource("gpu", "p5", ("p5.48xlarge", "p5e.48xlarge"))
HEALTHY = consoles.healthy()
SHUTDOWN = consoles.shutdown()


class Cluster:
    def __init__(self, world, name="prod"):
        self.world = world
        self.name = name
        self._numbers = count(1)
        head = world.fleet.launch(world.now - 86400, self.machine("HeadNode"), announce=False)
        self.logs = ClusterLogs(name, Node("head", head.id, head.address, world.now - 86400))

    def machine(self, node_type="Compute", output=HEALTHY, **changes):
        tags = {"parallelcluster:cluster-name": self.name, "parallelcluster:node-type": node_type}
        if node_type == "Compute":
            tags["parallelcluster:queue-name"] = RESOURCE.queue
            tags["parallelcluster:compute-resource-name"] = RESOURCE.name
        return replace(Machine(tags=tags, output=output), **changes)

    def launch(self, at, job, *, number=None, joins_after=180, **machine):
        return self.launch_many(at, job, [number or next(self._numbers)], joins_after=joins_after, **machine)[0]

    def launch_many(self, at, job, numbers, *, joins_after=180, **machine):
        shared = self.machine(**machine)
        instances = [self.world.fleet.launch(at, shared) for _ in numbers]
        nodes = [
            Node(RESOURCE.node_name(n), each.id, each.address, at) for n, each in zip(numbers, instances, strict=True)
        ]
        self.ship(self.logs.launched(at + 1, RESOURCE, nodes, job))
        if joins_after is not None:
            self.ship([line for node in nodes for line in self.logs.joined(at + joins_after, node)])
        return nodes

    def scale_down(self, at, node):
        self.ship(self.logs.scaled_down(at, node))
        return self.world.fleet.terminate(at + 1, node.id, last_words=SHUTDOWN)

    def loop(self, at, status="RUNNING"):
        self.ship(self.logs.heartbeat(at, status))

    def power_down(self, at, nodes):
        if nodes:
            self.ship(self.logs.scaled_down(at, *nodes))

    def syslog(self, at, node, *messages):
        self.ship(line for n, each in enumerate(messages) for line in self.logs.syslog(at + n / 1000, node, each))

    def allocate(self, at, job, node):
        self.ship(self.logs.slurmctld(at, f"sched: Allocate JobId={job} NodeList={node.name} #CPUs=8 Partition=gpu"))

    def ship(self, lines, lag=8):
        streams = defaultdict(list)
        for line in lines:
            streams[line.stream].append(LogLine(self.logs.group, line.stream, line.at, line.text))
        for delivery in streams.values():
            self.world.log(delivery, lag)
