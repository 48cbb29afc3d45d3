"""What ParallelCluster's tags, and its names for log groups, streams and nodes, say."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

from coroner.model.identifiers import INSTANCE_ID
from coroner.model.identity import Clues, Identity, Role
from coroner.model.logs import StreamName

CLUSTER_GROUPS = "/aws/parallelcluster/"
CLUSTER_NAME = "parallelcluster:cluster-name"
QUEUE = "parallelcluster:queue-name"
COMPUTE_RESOURCE = "parallelcluster:compute-resource-name"
NODE_TYPE = "parallelcluster:node-type"
HEAD_NODE, LOGIN_NODE, COMPUTE_NODE = "HeadNode", "LoginNode", "Compute"  # its values

_CLOCK_SLACK = 300  # a group is named by the clock of whoever made the cluster
_ROLES = {HEAD_NODE: Role.HEAD, LOGIN_NODE: Role.LOGIN}
_CALLER = re.compile(r":role/parallelcluster/([A-Za-z][A-Za-z0-9-]*)/")
_GROUP = re.compile(rf"{CLUSTER_GROUPS}([A-Za-z][A-Za-z0-9-]*)-\d{{12}}")
_STREAM = re.compile(rf"(.+)\.({INSTANCE_ID.pattern})\.([^/]+)")
_NODE = re.compile(r"([a-z0-9-]+)-(st|dy)-([a-z0-9-]+)-(\d{1,9})")


class NodeName(NamedTuple):
    queue: str
    static: bool
    compute_resource: str
    number: int


def identify(clues: Clues) -> Identity:
    tags, name, caller = clues.tags, parse_node(clues.node_name or ""), _CALLER.search(clues.caller_role or "")
    fleet = caller[1] if caller else tags.get(CLUSTER_NAME) or cluster_of(clues.log_group or "")
    queue = tags.get(QUEUE) or (name.queue if name else None)
    resource = tags.get(COMPUTE_RESOURCE) or (name.compute_resource if name else None)
    pool = {CLUSTER_NAME: fleet, QUEUE: queue, COMPUTE_RESOURCE: resource, NODE_TYPE: tags.get(NODE_TYPE, COMPUTE_NODE)}
    return Identity(
        fleet=fleet,
        queue=queue,
        compute_resource=resource,
        pool=clues.launch_template if caller else None,
        role=_ROLES.get(tags.get(NODE_TYPE, "")),
        followed=tags.get(NODE_TYPE) in _ROLES,
        pool_tags=tuple((key, value) for key, value in pool.items() if value and fleet),
    )


def group_for(cluster: str, launched_at: float, groups: Iterable[str]) -> str | None:
    """The log group of the cluster that had the name at the time. Deleted clusters leave theirs behind."""
    latest = f"{CLUSTER_GROUPS}{cluster}-{datetime.fromtimestamp(launched_at + _CLOCK_SLACK, UTC):%Y%m%d%H%M}"
    return max((each for each in groups if cluster_of(each) == cluster and each <= latest), default=None)


def cluster_of(group: str) -> str | None:
    match = _GROUP.fullmatch(group)
    return match[1] if match else None


@lru_cache(maxsize=1024)
def parse_stream(stream: str) -> StreamName:
    name = stream.rpartition("/")[2]
    match = _STREAM.fullmatch(name)
    return StreamName(match[1], match[2], match[3]) if match else StreamName(None, None, name)


def parse_node(name: str) -> NodeName | None:
    match = _NODE.fullmatch(name) if len(name) < 256 else None
    return NodeName(match[1], match[2] == "st", match[3], int(match[4])) if match else None
