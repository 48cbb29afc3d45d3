"""The records of PCS's scaling, scheduler and job completion logs."""

import re
from collections.abc import Iterator

import msgspec

from coroner.model.base import epoch_of
from coroner.model.envelope import MISSHAPEN
from coroner.model.facts import Fact
from coroner.model.findings import Evidence
from coroner.model.identifiers import HOST_NAME, INSTANCE_ID
from coroner.model.launches import LaunchError, ShownTags
from coroner.model.logs import LogLine
from coroner.model.sequences import distinct
from coroner.platforms.ec2.facts import LaunchCall
from coroner.platforms.pcs.lifecycle import CLUSTER, GROUP, JOB, JOB_FAILED, MANAGER, NODE, SERVICE
from coroner.platforms.slurm import slurmctld
from coroner.platforms.slurm.facts import Binding, MessageKind, NodeMessage
from coroner.platforms.slurm.lines import LineFormat, SplitLine, split, time_of
from coroner.platforms.slurm.parser import Parser, Parsers, filter_terms

_KINDS = {
    ("ACTIVE", "BOOTSTRAP_SUCCESS"): "active",
    ("PENDING_REPLACEMENT", "NODE_GROUP_UPDATE"): "to-update",
    ("PENDING_REPLACEMENT", "EC2_HEALTH_CHECK_FAILED"): "status-check",
    ("PENDING_REPLACEMENT", "EC2_SCHEDULED_EVENT"): "to-maintain",
    ("TERMINATED", "SCHEDULER_REQUESTED"): "idle",
    ("TERMINATED", "UNHEALTHY_NODE"): "unhealthy",
    ("TERMINATED", "BOOTSTRAP_FAILED"): "bootstrap-failed",
    ("TERMINATED", "EXTERNALLY_TERMINATED"): "vanished",
    ("TERMINATED", "REPLACEMENT_REQUESTED"): "replaced",
    ("TERMINATED", "NODE_GROUP_DELETION"): "deleted",
}
_LAUNCH_CODES = {"INSUFFICIENT_CAPACITY": "InsufficientInstanceCapacity", "LIMIT_EXCEEDED": "ResourceLimitExceeded"}
_FAULTED = r"(?P<name>[\w.-]+) reason set to: pcs-healthcheck:faulted/\w+ (?P<code>\w+)"


def _faulted(line: SplitLine, match: re.Match[str]) -> Iterator[Fact]:
    is_accelerator = match["code"].startswith(("GPU", "NEURON"))
    yield NodeMessage(
        at=line.at,
        group=line.group,
        kind=MessageKind.GPU_CHECK if is_accelerator else MessageKind.UNHEALTHY,
        name=match["name"],
        particulars=match["code"],
        evidence=line.evidence,
    )


_PARSERS = (*slurmctld.PARSERS, Parser(LineFormat.SLURM, "update_node: node ", _FAULTED, _faulted, ("pcs-health",)))
_SCHEDULER = Parsers(_PARSERS)
TERMS = (*filter_terms(_PARSERS), "reason_code", "NODE_FAIL")
ID_PREFIX = "pcs_"
SIGN = rf'"resource_id": ?"{ID_PREFIX}'


class _Details(msgspec.Struct):
    instance_id: str | None = None
    instance_type: str | None = None
    ec2_error_code: str | None = None
    name: str = ""


class _Job(msgspec.Struct):
    job_id: int | str
    job_state: str = ""
    array_job_id: int | str | None = None
    array_task_id: int | str | None = None
    node_details: list[_Details] = []


class _Record(msgspec.Struct):
    resource_id: str
    event_timestamp: float
    compute_node_group_id: str | None = None
    scheduler_node_id: str | None = None
    status_code: str | None = None
    reason_code: str | None = None
    description: str = ""
    details: _Details | None = None
    log_name: str = "slurmctld"
    message: str | None = None
    fields: _Job | None = None


def parse(line: LogLine) -> list[Fact]:
    if '"resource_id"' not in line.text:
        return []
    try:
        record = msgspec.json.decode(line.text, type=_Record, strict=False)
        at = epoch_of(record.event_timestamp)
    except MISSHAPEN:
        return []
    if not record.resource_id.startswith(ID_PREFIX):
        return []
    if record.message is not None:
        # A record's own time may be in whole seconds, which would reorder a job's lines.
        inner = LogLine(record.resource_id, line.stream, time_of(record.message) or at, record.message, line.number)
        return _SCHEDULER.read(split(inner)) if record.log_name.startswith("slurmctld") else []
    if record.fields:
        return list(_of_job(record.fields, record.resource_id, at, line))
    return list(_of_scaling(record, at, line))


def _of_job(job: _Job, cluster: str, at: float, line: LogLine) -> Iterator[Fact]:
    """The record says neither which of a job's nodes failed, nor whether it was requeued. slurmctld's log does."""
    nodes = [each for each in job.node_details if each.name and job.job_state == "NODE_FAIL"]
    job_id = (
        f"{job.array_job_id}_{job.array_task_id}" if job.array_job_id and job.array_task_id is not None else job.job_id
    )
    evidence = Evidence(origin=line.stream, line=line.number, text=f"job {job_id} ended NODE_FAIL")
    for each in nodes:
        if (instance_id := each.instance_id) and INSTANCE_ID.fullmatch(instance_id):
            yield SERVICE.says(
                at, instance_id, JOB_FAILED, evidence, names={CLUSTER: cluster, JOB: str(job_id), NODE: each.name}
            )


def _of_scaling(record: _Record, at: float, line: LogLine) -> Iterator[Fact]:
    cluster, name, details = record.resource_id, record.scheduler_node_id, record.details or _Details()
    words = " ".join(filter(None, [name, record.status_code, record.reason_code, details.ec2_error_code]))
    evidence = Evidence(origin=line.stream, line=line.number, text=f"{words}: {record.description}".removesuffix(": "))
    group = record.compute_node_group_id
    call = LaunchCall(
        at=at,
        launcher=cluster,
        fleet=cluster,
        queue=group,
        pool=f"{cluster}/{group}",
        types=distinct([details.instance_type]),
    )
    if record.status_code == "LAUNCH_FAILED":
        code = details.ec2_error_code or _LAUNCH_CODES.get(record.reason_code or "")
        yield msgspec.structs.replace(
            call,
            node_names=distinct([name]),
            missing=1,
            errors=(LaunchError(code=code, message=record.description or words, evidence=evidence),),
            tags=ShownTags(pool=((CLUSTER, cluster), (GROUP, group or ""))),
        )
        return
    if not (details.instance_id and INSTANCE_ID.fullmatch(details.instance_id)):
        return
    launched = record.status_code == "LAUNCHED"
    yield from [call] if launched else ()
    if name and HOST_NAME.fullmatch(name):
        yield Binding(
            at=at, group=cluster, manager=MANAGER, name=name, instance_id=details.instance_id, at_launch=launched
        )
    kind = _KINDS.get((record.status_code or "", record.reason_code or ""), "other")
    yield SERVICE.says(at, details.instance_id, kind, evidence, names={CLUSTER: cluster, GROUP: group})
