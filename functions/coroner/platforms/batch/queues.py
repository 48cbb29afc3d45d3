"""A blocked queue and an invalid compute environment: both are launches that Batch cannot make."""

from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from coroner.model.access import Access
from coroner.model.facts import Fact
from coroner.model.findings import Evidence
from coroner.model.launches import LaunchError, ShownTags
from coroner.platforms.ec2.facts import LaunchCall
from coroner.platforms.ec2.launch_messages import types_in

ENVIRONMENT = "batch:compute-environment"
_QUEUE = "batch:job-queue"
"""No instance has these two tags. They only name a pool."""
ACTIONS = _ENVIRONMENTS, _QUEUES = "batch:DescribeComputeEnvironments", "batch:DescribeJobQueues"
BLOCKED_FIELDS = ("jobId", "jobQueue", "statusReason")
BLOCKED = ("CAPACITY:", "MISCONFIGURATION:", "ACTION_REQUIRED", "UNDETERMINED")
_LAUNCHER = "batch"


class _Blocked(msgspec.Struct, rename="camel"):
    job_id: str
    job_queue: str
    status_reason: str


class _Environment(msgspec.Struct, rename="camel"):
    compute_environment_name: str
    state: str = ""
    status: str = ""
    status_reason: str = ""


def blocked(detail: Mapping[str, Any], at: float) -> Iterator[Fact]:
    job = msgspec.convert(detail, _Blocked)
    queue = job.job_queue.rpartition("/")[2]
    call = _failure(at, queue, _QUEUE, job.status_reason, "batch-blocked")
    yield msgspec.structs.replace(call, queue=queue, job_ids=(job.job_id,))


def invalid(reply: Mapping[str, Any], at: float) -> Iterator[Fact]:
    """From DescribeComputeEnvironments. One that its owner has disabled is on its way out."""
    for each in msgspec.convert(reply.get("computeEnvironments", ()), list[_Environment]):
        if (each.state, each.status) == ("ENABLED", "INVALID"):
            rule = "batch-nodes-never-joined" if "joined the underlying" in each.status_reason else "batch-invalid"
            yield _failure(at, each.compute_environment_name, ENVIRONMENT, each.status_reason or each.status, rule)


def _failure(at: float, name: str, kind: str, reason: str, rule: str) -> LaunchCall:
    return LaunchCall(
        at=at,
        launcher=_LAUNCHER,
        fleet=name,
        pool=f"{kind}/{name}",
        types=types_in(reason),
        errors=(LaunchError(message=reason, evidence=Evidence(origin="Batch", text=reason), rule=rule),),
        tags=ShownTags(pool=((kind, name),)),
    )


def poll(access: Access) -> Iterator[Fact]:
    return invalid(access.ask(_ENVIRONMENTS, maxResults=100) or {}, access.now())


def pool_tags(pool: Mapping[str, str], access: Access) -> dict[str, str] | None:
    """A queue stands for its first environment, whose name is that of its hosts' fleet."""
    name = pool.get(ENVIRONMENT)
    if _QUEUE in pool:
        queues = (access.ask(_QUEUES, jobQueues=[pool[_QUEUE]]) or {}).get("jobQueues", ())
        order = sorted(
            (each["order"], each["computeEnvironment"])
            for one in queues
            for each in one.get("computeEnvironmentOrder", ())
        )
        name = order[0][1].rpartition("/")[2] if order else None
    if name is None:
        return None
    found = (access.ask(_ENVIRONMENTS, computeEnvironments=[name]) or {}).get("computeEnvironments", ())
    tags = {key: value for each in found for key, value in each.get("computeResources", {}).get("tags", {}).items()}
    return {**tags, ENVIRONMENT: name}
