"""One pool of like nodes, on ParallelCluster or in an Auto Scaling group. Each step runs until its verdicts are out."""

from contextlib import contextmanager
from unittest.mock import patch

from coroner.model.baselines import Baseline
from coroner.storage.rows import decode
from coroner.workflows.baselines import Baselines
from coroner.workflows.pools import Pools
from coroner_sandbox import pool_consoles
from coroner_sandbox.ec2 import Machine
from coroner_sandbox.ec2.fleet import SELF
from tests.simulation.cluster import SHUTDOWN, Cluster

HOUR = 3600
WELL = pool_consoles.well()
OLD_IMAGE = Machine().image


class Pool:
    def __init__(self, world):
        self.world = world

    def run_well(self, count, output=WELL, **machine):
        """The verdicts on nodes that work for a quarter of an hour, and are then no longer needed."""
        nodes = [self.launch(output, joins=True, **machine) for _ in range(count)]
        for node in nodes:
            self.release(self.world.now + 900, node)
        return self._verdicts(nodes)

    def fail(self, count, output=None, *, joins=False, after=240, code=SELF, **machine):
        """The verdicts on nodes that go down by themselves, unless `code` says otherwise."""
        nodes = [self.launch(output or pool_consoles.broken(), joins=joins, **machine) for _ in range(count)]
        for node in nodes:
            self.world.fleet.terminate(self.world.now + after, node.id, code=code, last_words=SHUTDOWN)
        return self._verdicts(nodes)

    def _verdicts(self, nodes):
        self.world.run(HOUR)
        return [verdict_on(self.world, node) for node in nodes]


class Group(Pool):
    def launch(self, output, *, joins, **machine):
        tags = {"aws:autoscaling:groupName": "workers"}
        return self.world.fleet.launch(self.world.now, Machine(tags=tags, output=output, **machine))

    def release(self, at, node):
        self.world.fleet.terminate(at, node.id, last_words=SHUTDOWN)


class Queue(Pool):
    def __init__(self, world):
        super().__init__(world)
        self.cluster, self._job = Cluster(world), 0

    def launch(self, output, *, joins, **machine):
        self._job += 1
        now = self.world.now
        node = self.cluster.launch(now, self._job, joins_after=150 if joins else None, output=output, **machine)
        if joins:
            self.cluster.ship(self.cluster.logs.job_completed(now + 170, self._job))
        return node

    def release(self, at, node):
        self.cluster.scale_down(at, node)


def verdict_on(world, node):
    return [each for each in world.events("Instance Diagnosed") if each["instance"]["id"] == node.id][-1]


def baselines(world):
    """The stored baselines, by image."""
    rows = [decode(item, Baseline) for item in world.ports.table.items.values() if item.sort.startswith("image#")]
    return {row.value.image: row.value for row in rows}


@contextmanager
def without_learning():
    """No baseline is sampled for, learnt or looked up, so that a run shows what those cost."""
    with (
        patch.multiple(Baselines, of=lambda *_: None, learn=lambda *_: None),
        patch.object(Pools, "learn"),
        patch("coroner.workflows.sweep.find_samples"),
    ):
        yield
