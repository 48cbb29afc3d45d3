"""Runs commands against a simulated deployment."""

import time
from types import SimpleNamespace

from coroner.aws import calls
from coroner_cli import deployment
from coroner_cli.main import run
from coroner_cli.schedulers import job_deployment
from coroner_sandbox import consoles
from coroner_sandbox.cluster_logs import VCPU_LIMIT
from coroner_sandbox.ec2.fleet import SELF
from tests.cli.pools import UNKNOWN_ERROR, broken, console
from tests.fakes.world import World
from tests.simulation.cluster import RESOURCE, SHUTDOWN, Cluster


def a_bad_hour():
    """gpu-dy-p5-1 is scaled down, and its next life dies under job 7. Job 8 meets a quota. gpu-dy-p5-2 is well."""
    world = World()
    cluster, start = Cluster(world), world.now
    idle = cluster.launch(start, job=6, number=1)
    cluster.ship(cluster.logs.job_completed(start + 250, 6))
    cluster.scale_down(start + 700, idle)
    dead = cluster.launch(start + 900, job=7, number=1)
    world.fleet.terminate(start + 1700, dead.id, code=SELF, last_words=consoles.out_of_memory())
    cluster.ship(cluster.logs.lost(start + 1790, dead, 7))
    cluster.ship(cluster.logs.launch_failed(start + 2400, RESOURCE, ["gpu-dy-p5-3", "gpu-dy-p5-4"], 8, VCPU_LIMIT))
    well = cluster.launch(start + 100, job=9, number=2)
    world.run(2700)
    return SimpleNamespace(world=world, cluster=cluster, idle=idle, dead=dead, well=well)


def a_broken_image(error=UNKNOWN_ERROR):
    """Three nodes work and are scaled down. The next, of a new image, stops on an error that no rule knows."""
    world = World()
    cluster, start = Cluster(world), world.now
    for number in range(3):
        node = cluster.launch(start + number, job=number + 1, output=[(1, console(number))])
        cluster.ship(cluster.logs.job_completed(start + 250, number + 1))
        cluster.scale_down(start + 900 + number, node)
    dead = cluster.launch(start + 2400, job=7, joins_after=None, image="ami-0fff", output=[(1, broken(error=error))])
    world.fleet.terminate(start + 2500, dead.id, code=SELF, last_words=SHUTDOWN)
    world.run(4000)
    return SimpleNamespace(world=world, dead=dead)


def command_for(world, monkeypatch, capsys, *, deployed=True):
    def find(*_):
        if not deployed:
            raise deployment.NoDeployment("there is no deployment named coroner in us-east-1")
        return SimpleNamespace(session=None, context=lambda: world.context)

    monkeypatch.setattr(deployment, "find", find)
    monkeypatch.setattr(job_deployment, "find", find)
    monkeypatch.setattr(calls, "Clients", lambda session: world.ec2)
    monkeypatch.setattr(time, "time", world.clock.now)

    def command(*arguments):
        code = run(list(arguments))
        printed = capsys.readouterr()
        return SimpleNamespace(code=code, out=printed.out, err=printed.err)

    return command
