"""Turns a cluster's log files into the lines that CloudWatch Logs would have delivered.

`pcluster export-cluster-logs` packs CLUSTER-logs-TIME/cloudwatch-logs/HOST.INSTANCE.LOG, one file a stream, in which
each event starts with the time that CloudWatch gave it. The head node's own files have no such time.

"""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import lru_cache

from coroner.model.logs import LogLine
from coroner.model.verdicts import Node
from coroner.platforms import registry
from coroner.platforms.parallelcluster import CLUSTER_LOGS
from coroner.platforms.parallelcluster.names import CLUSTER_GROUPS, parse_stream
from coroner.platforms.parallelcluster.saved_logs import is_cluster_log
from coroner.platforms.slurm.lines import time_of
from coroner.text.blocks import lines_of
from coroner.text.clean import clean

BOOTSTRAP_LOGS = CLUSTER_LOGS.bootstrap_streams

_EXPORT_ROOT = re.compile(r"(?:^|/)([A-Za-z][A-Za-z0-9-]*)-logs-(\d{12})[/.]")
_EVENT_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z[ \t]")
_EVENT_TIMES = re.compile(f"^{_EVENT_TIME.pattern}", re.MULTILINE)
_SIGNS = re.compile(r'slurm_plugin\.|"event-type"|\[\d{4}-\d\d-\d\dT')
_LAUNCHED = re.compile(r"(?:configured with instances:?|Successfully launched nodes|following instances) \(x[1-9]")


def belongs_to_cluster(name: str, head: str, *, alone: bool) -> bool:
    """Whether to read a file with the rest. A node's stream is of use only beside the head node's."""
    if not alone and node_of(name):
        return True
    if any(re.search(each.sign, head) for each in registry().logs if each.sign):
        return True
    if not _SIGNS.search(head):
        return False
    return is_cluster_log("\n".join(map(_message, clean(head).split("\n"))))


def node_of(name: str) -> Node | None:
    """The instance that an exported stream is named for."""
    instance_id = parse_stream(name).instance_id
    return Node(instance_id=instance_id) if instance_id else None


@lru_cache(maxsize=16)
def owner_of(stream: str) -> str | None:
    """The instance whose own log the stream is. None for a daemon's, which tells of other nodes."""
    is_own = stream.endswith(CLUSTER_LOGS.node_streams)
    return parse_stream(stream).instance_id if is_own else None


def without_event_times(name: str, text: str) -> str:
    """An exported stream's text as its node wrote it, so that it can be compared with another node's."""
    return _EVENT_TIMES.sub("", text) if parse_stream(name).instance_id else text


def group_of(path: str) -> str:
    """A log group for the files under a PATH, which names the cluster if an export's name does."""
    root = _EXPORT_ROOT.search(path)
    return f"{CLUSTER_GROUPS}{root[1]}-{root[2]}" if root else "files"


def log_lines(blocks: Iterable[str], *, group: str, stream: str) -> Iterator[LogLine]:
    """The file's lines. One that bears no time has that of the line before."""
    at, year = 0.0, datetime.now(UTC).year
    for number, line in enumerate(lines_of(blocks), 1):
        if message := _message(line):
            at = time_of(line, year) or at
            yield LogLine(group, stream, at, message, number)


def since_last_launch(lines: list[LogLine]) -> list[LogLine]:
    last = next((index for index in reversed(range(len(lines))) if _LAUNCHED.search(lines[index].text)), 0)
    return lines[last:]


def _message(line: str) -> str:
    stamp = _EVENT_TIME.match(line)
    return line[stamp.end() :] if stamp else line
