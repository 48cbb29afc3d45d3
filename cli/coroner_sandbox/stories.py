"""The failures that the demo shows and the end-to-end tests check.

A story makes something happen, waits until Coroner has had its say, and returns those events. Stories run side by side.
"""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from multiprocessing.pool import ThreadPool

from coroner.model.events import DetailType
from coroner_sandbox import consoles, fleet_reports, pool_consoles
from coroner_sandbox.cluster_logs import VCPU_LIMIT, ComputeResource
from coroner_sandbox.consumer import Event, Wanted
from coroner_sandbox.ec2 import Machine
from coroner_sandbox.ec2.fleet import SELF
from coroner_sandbox.pace import WAITS
from coroner_sandbox.sandbox import Sandbox

Story = Callable[[Sandbox], Sequence[Event]]

BOOT_SECONDS = 6
"""Long enough for an instance to be described, and for its boot snapshot to go stale."""

BATCH_JOB = "4c7599ae-0a82-49aa-ba5a-4727fcce14a8"

_WORKERS = {"Name": "worker", "aws:autoscaling:groupName": "workers"}


def failed_bootstrap(sandbox: Sandbox) -> list[Event]:
    instance = sandbox.fleet.launch(Machine(tags=_WORKERS, output=consoles.whole("host-unresolved")))
    sandbox.fleet.terminate(instance.id, code=SELF, after=BOOT_SECONDS)
    return [diagnosed(sandbox, instance.id)]


def broken_image(sandbox: Sandbox) -> list[Event]:
    """Four nodes end as they should, and then one with a new image fails. The last event is the failure."""
    fleet, tags = sandbox.fleet, {"aws:autoscaling:groupName": "aligners"}
    well = [fleet.launch(Machine(tags=tags, output=pool_consoles.well()), after=-3600) for _ in range(4)]
    for instance in well:
        fleet.terminate(instance.id, after=BOOT_SECONDS / 2, last_words=consoles.shutdown())
    ended = [diagnosed(sandbox, instance.id) for instance in well]
    instance = fleet.launch(Machine(tags=tags, image=pool_consoles.NEW_IMAGE, output=pool_consoles.broken()))
    fleet.terminate(instance.id, code=SELF, after=BOOT_SECONDS, last_words=consoles.shutdown())
    return [ended[-1], diagnosed(sandbox, instance.id)]


def kernel_panic(sandbox: Sandbox) -> list[Event]:
    instance = sandbox.fleet.launch(Machine(tags=_WORKERS, output=consoles.whole("init-killed")))
    sandbox.fleet.terminate(instance.id, after=BOOT_SECONDS)
    return [diagnosed(sandbox, instance.id)]


def spot_reclaim(sandbox: Sandbox) -> list[Event]:
    instance = sandbox.fleet.launch(Machine(tags=_WORKERS, lifecycle="spot", output=consoles.healthy()), after=-3600)
    sandbox.fleet.reclaim(instance.id, after=BOOT_SECONDS / 2, last_words=consoles.shutdown())
    return [diagnosed(sandbox, instance.id)]


def disabled_key(sandbox: Sandbox) -> list[Event]:
    return [diagnosed(sandbox, sandbox.fleet.fail_launch(Machine(tags=_WORKERS)).id)]


def plain_termination(sandbox: Sandbox) -> list[Event]:
    instance = sandbox.fleet.launch(Machine(tags=_WORKERS, output=consoles.healthy()), after=-3600)
    sandbox.fleet.terminate(instance.id, after=BOOT_SECONDS, last_words=consoles.shutdown())
    return [diagnosed(sandbox, instance.id)]


def no_console(sandbox: Sandbox) -> list[Event]:
    instance = sandbox.fleet.launch(Machine(tags=_WORKERS), after=-3600)
    # It died a while ago, so that only the end of Coroner's long wait is left to watch.
    sandbox.fleet.terminate(instance.id, code=SELF, after=2 * BOOT_SECONDS - WAITS["give_up"])
    return [diagnosed(sandbox, instance.id)]


def vcpu_quota(sandbox: Sandbox) -> list[Event]:
    cluster = sandbox.cluster("weather")
    resource = ComputeResource("forecast", "c-12xl", ("c6i.12xlarge", "c6a.12xlarge", "c5.12xlarge"))
    names = [resource.node_name(number) for number in range(1, 5)]
    cluster.ship(cluster.logs.launch_failed(time.time(), resource, names, 8905, VCPU_LIMIT))
    return [sandbox.consumer.wait_for(cluster.name, DetailType.LAUNCH_FAILED, lambda detail: detail["jobs"])]


def node_death(sandbox: Sandbox) -> list[Event]:
    cluster = sandbox.cluster("genomics")
    resource, job = ComputeResource("align", "r-2xl", ("r6i.2xlarge",)), 4217
    [node] = cluster.resume(resource, [7], job, consoles.healthy())
    time.sleep(BOOT_SECONDS / 2)
    cluster.join(node)
    sandbox.fleet.write(node.id, consoles.out_of_memory(), after=1)
    time.sleep(BOOT_SECONDS)
    cluster.ship(cluster.logs.unresponsive(time.time(), node, job))
    sandbox.fleet.terminate(node.id)
    death = diagnosed(sandbox, node.id, lambda detail: any(job["fate"] != "running" for job in detail["jobs"]))
    return [death, sandbox.consumer.wait_for(node.id, DetailType.JOB_INTERRUPTED)]


def hung_node(sandbox: Sandbox) -> list[Event]:
    cluster = sandbox.cluster("fluids")
    [node] = cluster.resume(ComputeResource("mesh", "c-8xl", ("c6i.8xlarge",)), [3], 311, consoles.hung_mount())
    return [sandbox.consumer.wait_for(node.id, DetailType.INSTANCE_UNHEALTHY)]


def karpenter_node(sandbox: Sandbox) -> list[Event]:
    instance = sandbox.fleet.launch(
        Machine(tags=fleet_reports.karpenter_tags("inference"), output=consoles.no_node_config())
    )
    return [sandbox.consumer.wait_for(instance.id, DetailType.INSTANCE_UNHEALTHY)]


def batch_host(sandbox: Sandbox) -> list[Event]:
    instance = sandbox.fleet.launch(Machine(tags=fleet_reports.batch_tags("variants"), output=consoles.healthy()))
    sandbox.send(fleet_reports.host_changed(time.time(), instance.id))
    sandbox.fleet.write(instance.id, consoles.out_of_memory(), after=BOOT_SECONDS / 2)
    time.sleep(BOOT_SECONDS)
    at = sandbox.fleet.terminate(instance.id)
    sandbox.send(fleet_reports.job_changed(at, BATCH_JOB, "FAILED", [(at, fleet_reports.host_ended(instance.id))]))
    death = diagnosed(sandbox, instance.id, lambda detail: detail["jobs"])
    return [death, sandbox.consumer.wait_for(instance.id, DetailType.JOB_INTERRUPTED)]


def diagnosed(sandbox: Sandbox, instance_id: str, wanted: Wanted = bool) -> Event:
    """Wait for the final verdict on a death."""
    return sandbox.consumer.wait_for(
        instance_id, DetailType.INSTANCE_DIAGNOSED, lambda detail: detail["final"] and wanted(detail)
    )


def side_by_side(sandbox: Sandbox, stories: Mapping[str, Story]) -> Iterator[tuple[str, Sequence[Event]]]:
    """Each story's title and events, in the order in which they end."""
    # Unlike an executor's, these threads do not hold up the exit after Ctrl-C.
    with ThreadPool(len(stories)) as pool:
        yield from pool.imap_unordered(lambda title: (title, stories[title](sandbox)), stories)


DEMO: dict[str, Story] = {
    "EC2 accepts a launch, then finds the volume's KMS key disabled": disabled_key,
    "A bootstrap script fails, with secrets in its trace, and shuts the instance down": failed_bootstrap,
    "A pool runs well despite its errors, then a new image fails in a way that no rule knows": broken_image,
    "A kernel panics, and somebody terminates the instance": kernel_panic,
    "EC2 takes back a Spot instance": spot_reclaim,
    "Somebody terminates a healthy instance": plain_termination,
    "A new cluster hits its vCPU quota, which ParallelCluster calls a lack of capacity": vcpu_quota,
    "A Slurm node runs out of memory under a job, and ParallelCluster terminates it": node_death,
    "A Slurm node hangs in bootstrap, and is still running": hung_node,
    "A Karpenter node boots, and never joins its cluster": karpenter_node,
    "A Batch host runs out of memory under a job, whose status says only that its host ended": batch_host,
    "An instance shuts itself down, and its console never appears": no_console,
}
