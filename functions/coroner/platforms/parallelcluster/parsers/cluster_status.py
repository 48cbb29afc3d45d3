"""clustermgtd on the cluster as a whole: the fleet's status, protected mode and fast failover."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime

from coroner.model.facts import Fact
from coroner.platforms.parallelcluster.cluster.facts import (
    BootstrapFailures,
    ClusterUpdated,
    Failover,
    FailoverEnded,
    FleetStatus,
    ProtectedMode,
)
from coroner.platforms.parallelcluster.parsers.terms import CLUSTERMGTD
from coroner.platforms.slurm.lines import LineFormat, SplitLine
from coroner.platforms.slurm.parser import Parser

# The daemon prints Python's repr of a dict by queue.
_QUEUE = re.compile(r"'([\w-]+)': [{\[]([^{}\[\]]*)[}\]]")
_NAME = re.compile(r"'([\w-]+)'")
_COUNT = re.compile(r"'([\w-]+)': (\d{1,9})")
_FAILURE = re.compile(
    r"'([\w-]+)': ComputeResourceFailureEvent\(timestamp=datetime\.datetime\("
    r"((?:\d{1,6}, ){5,7})tzinfo=[^()]*\), error_code='([^']*)'\)"
)


def _fleet_status(line: SplitLine, match: re.Match[str]) -> Iterator[Fact]:
    # computemgtd and the status manager have no such line, so it is clustermgtd's whatever the stream is called.
    yield FleetStatus(at=line.at, group=line.group, stream=line.stream, status=None if match[1] == "None" else match[1])


def _protected_mode(line: SplitLine, match: re.Match[str]) -> Iterator[Fact]:
    yield ProtectedMode(at=line.at, group=line.group, queues=tuple(_NAME.findall(match[0])), evidence=line.evidence)


def _bootstrap_failures(line: SplitLine, match: re.Match[str]) -> Iterator[Fact]:
    for queue, listed in _QUEUE.findall(match[1]):
        counts = {compute_resource: int(count) for compute_resource, count in _COUNT.findall(listed)}
        yield BootstrapFailures(at=line.at, group=line.group, queue=queue, counts=counts, threshold=int(match[2]))


def _count_reset(line: SplitLine, match: re.Match[str]) -> Iterator[Fact]:
    yield BootstrapFailures(at=line.at, group=line.group, queue=match[1])


def _failovers(line: SplitLine, match: re.Match[str]) -> Iterator[Fact]:
    for queue, listed in _QUEUE.findall(match[1]):
        for compute_resource, numbers, code in _FAILURE.findall(listed):
            try:
                year, month, day, hour, minute, second, *_ = [*map(int, numbers.split(", ")[:-1]), 0]
                began = datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp()
            except ValueError:
                continue
            yield Failover(
                at=line.at,
                group=line.group,
                queue=queue,
                compute_resource=compute_resource,
                error_code=code,
                retry_at=began + float(match[2]),
            )


def _failovers_ended(line: SplitLine, match: re.Match[str]) -> Iterator[Fact]:
    for queue, listed in _QUEUE.findall(match[0]):
        for compute_resource in _NAME.findall(listed):
            yield FailoverEnded(at=line.at, group=line.group, queue=queue, compute_resource=compute_resource)


def _updated(line: SplitLine, match: re.Match[str]) -> Iterator[Fact]:
    yield ClusterUpdated(at=line.at, group=line.group)


PARSERS = (
    Parser(
        LineFormat.SLURM, "update_node: node ", r"\S+ .* during cluster update", _updated, ("during cluster update",)
    ),
    Parser(LineFormat.DAEMON, "Current compute fleet status: ", r"(?:\w+\.)?(\w+)", _fleet_status, CLUSTERMGTD),
    Parser(LineFormat.DAEMON, "Placing bootstrap failure partitions to INACTIVE: ", ".*", _protected_mode, CLUSTERMGTD),
    Parser(LineFormat.DAEMON, "Setting cluster into protected mode", "", _protected_mode, CLUSTERMGTD),
    Parser(
        LineFormat.DAEMON,
        "Partitions bootstrap failure count: ",
        r"(.*), cluster will be set into protected mode .{0,60}threshold (\d{1,9})",
        _bootstrap_failures,
        CLUSTERMGTD,
    ),
    Parser(LineFormat.DAEMON, "Find successfully launched node in partition ", r"([\w-]+)", _count_reset, CLUSTERMGTD),
    Parser(
        LineFormat.DAEMON,
        "The following compute resources are in down state due to insufficient capacity: ",
        r"(.*), compute resources will be reset .{0,60}\((\d{1,9}(?:\.\d+)?) seconds\)",
        _failovers,
        CLUSTERMGTD,
    ),
    # This one is written by the root logger.
    Parser(LineFormat.DAEMON, "Reset the following compute", " resources because .*", _failovers_ended),
)
