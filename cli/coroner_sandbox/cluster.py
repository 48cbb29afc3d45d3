"""A ParallelCluster in the sandbox: tagged instances, and a log group that says what happens to them."""

import contextlib
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

import boto3

from coroner_sandbox import consoles
from coroner_sandbox.cluster_logs import ClusterLogs, ComputeResource, Line, Node
from coroner_sandbox.ec2 import Machine
from coroner_sandbox.ec2.instances import Output
from coroner_sandbox.remote_fleet import RemoteFleet


def put_lines(client: Any, group: str, lines: Iterable[Line]) -> None:
    """Put lines in their streams, as the CloudWatch agent does."""
    streams = defaultdict(list)
    for line in lines:
        streams[line.stream].append(line)
    with contextlib.suppress(client.exceptions.ResourceAlreadyExistsException):
        client.create_log_group(logGroupName=group)
    for stream, batch in streams.items():
        with contextlib.suppress(client.exceptions.ResourceAlreadyExistsException):
            client.create_log_stream(logGroupName=group, logStreamName=stream)
        events = [{"timestamp": int(line.at * 1000), "message": line.text} for line in batch]
        client.put_log_events(logGroupName=group, logStreamName=stream, logEvents=events)


class Cluster:
    """Created on construction, with its head node. One that is not `running` has no daemon yet."""

    def __init__(self, name: str, fleet: RemoteFleet, session: boto3.Session, *, running: bool = True) -> None:
        self.name = name
        self._fleet = fleet
        self._client = session.client("logs")
        head = fleet.launch(Machine(tags=self._tags("HeadNode"), type="m6i.xlarge", output=consoles.healthy()))
        self.logs = ClusterLogs(name, Node(name="head", **asdict(head)))
        self.ship(())
        if running:
            self.ship(self.logs.heartbeat(time.time()))

    def resume(self, resource: ComputeResource, numbers: Sequence[int], job: int, output: Output) -> list[Node]:
        """The nodes launched for a job. They do not join until the caller makes them."""
        tags = self._tags("Compute") | {
            "parallelcluster:queue-name": resource.queue,
            "parallelcluster:compute-resource-name": resource.name,
        }
        machine = Machine(tags=tags, type=resource.types[0], output=output)
        nodes = [Node(name=resource.node_name(number), **asdict(self._fleet.launch(machine))) for number in numbers]
        self.ship(self.logs.launched(time.time(), resource, nodes, job))
        return nodes

    def join(self, node: Node) -> None:
        self.ship(self.logs.joined(time.time(), node))

    def ship(self, lines: Iterable[Line]) -> None:
        put_lines(self._client, self.logs.group, lines)

    def _tags(self, node_type: str) -> dict[str, str]:
        return {
            "Name": node_type,
            "parallelcluster:cluster-name": self.name,
            "parallelcluster:node-type": node_type,
            "parallelcluster:version": "3.16.1",
        }
