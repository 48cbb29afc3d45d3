"""HyperPod's events, and the replies of its API that have the same shapes."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from coroner.model.access import Ask
from coroner.model.base import epoch_of
from coroner.model.facts import Fact
from coroner.model.findings import Evidence
from coroner.model.identifiers import INSTANCE_ID
from coroner.model.identity import Identify
from coroner.model.launches import LaunchError
from coroner.platforms.ec2.facts import LaunchCall
from coroner.platforms.hyperpod.nodes import CLUSTER, CLUSTER_ID, GROUP, HYPERPOD

_FAULT_TYPE = re.compile(r"fault type (\w+)")
_ACCELERATOR = re.compile(r"Nvidia|Neuron|GPU|Gpu|Xid|DCGM")
_TYPE = re.compile(r"\bml\.[a-z][\w-]*\.\w+")
DESCRIBE_EVENT = "sagemaker:DescribeClusterEvent"
_SCRIPTS_FAILED = re.compile(r"ifecycle script.*(?:has Failed|did not run successfully|timed out)")
_NOT_PROVISIONED = re.compile(r"(?i)failed to provision|Instance creation .*failed")
_NO_ROOM = re.compile(r"(?i)sufficient capacity|quota|limit ?exceeded|service limit")
_ORIGIN = "HyperPod"


class _Health(msgspec.Struct, rename="pascal"):
    health_status: str = ""
    health_status_reason: str = ""
    repair_action: str = ""


class _Report(msgspec.Struct, rename="pascal"):
    cluster_name: str | None = None
    cluster_arn: str = ""
    instance_group_name: str | None = None
    instance_id: str | None = None
    health_summary: _Health | None = None
    event_id: str | None = None
    event_time: str | float | None = None
    event_level: str = ""
    description: str = ""
    event_details: dict[str, Any] = {}
    cluster_status: str = ""
    failure_message: str | None = None
    instance_status: dict[str, str] = {}

    @property
    def names(self) -> dict[str, str | None]:
        return {
            CLUSTER: self.cluster_name,
            CLUSTER_ID: self.cluster_arn.partition("/")[2],
            GROUP: self.instance_group_name,
        }


def node_health(detail: Mapping[str, Any], at: float) -> Iterator[Fact]:
    report = _read(detail)
    if not ((health := report.health_summary) and INSTANCE_ID.fullmatch(instance_id := report.instance_id or "")):
        return
    text = f"{health.health_status}: {health.health_status_reason}".removesuffix(": ")
    evidence = Evidence(
        origin=_ORIGIN, text=text + (f" Repair action: {health.repair_action}" if health.repair_action else "")
    )
    if health.health_status.lower() == "healthy":
        yield HYPERPOD.says(at, instance_id, "recovered", evidence, names=report.names)
    elif health.health_status.lower() == "unhealthy":
        yield fault(at, instance_id, evidence, report.names)


def fault(at: float, instance_id: str, evidence: Evidence, names: Mapping[str, str | None]) -> Fact:
    kind, found = (
        "accelerator-fault" if _ACCELERATOR.search(evidence.text) else "fault",
        _FAULT_TYPE.search(evidence.text),
    )
    return HYPERPOD.says(at, instance_id, kind, evidence, found and found[1], names)


def cluster_event(details: Mapping[str, Any], at: float, ask: Ask | None = None) -> Iterator[Fact]:
    """A warning may have a failure's message though nothing failed. An error's may be only in the API."""
    report = _read(details)
    if report.event_level != "Error":
        return
    message = _failure_message(report)
    if not message and ask and report.event_id:
        reply = ask(DESCRIBE_EVENT, EventId=report.event_id, ClusterName=report.cluster_name or report.cluster_arn)
        message = _failure_message(_Report(event_details=(reply or {}).get("EventDetails", {}).get("EventDetails", {})))
    yield from _failure(report, message or report.description, epoch_of(report.event_time or at))


def _read(fields: Mapping[str, Any]) -> _Report:
    return msgspec.convert({key: value for key, value in fields.items() if value is not None}, _Report)


def _failure_message(report: _Report) -> str | None:
    parts = filter(None, (report.event_details.get("EventMetadata") or {}).values())
    return next(filter(None, (each.get("FailureMessage") for each in parts)), None)


def cluster_state(detail: Mapping[str, Any], at: float) -> Iterator[Fact]:
    """A cluster that is not in continuous mode tells of a failure only here."""
    report = _read(detail)
    if report.failure_message and report.cluster_status in ("Failed", "RollingBack"):
        yield from _failure(report, report.failure_message, at)


def _failure(report: _Report, message: str, at: float) -> Iterator[Fact]:
    evidence, found = (
        Evidence(origin=_ORIGIN, text=message[:1000]),
        INSTANCE_ID.search(f"{report.instance_id} {message}"),
    )
    words = f"{message} {report.description}"
    if found and _SCRIPTS_FAILED.search(words):
        yield HYPERPOD.says(at, found[0], "scripts-failed", evidence, names=report.names)
    elif found and _NOT_PROVISIONED.search(words) and not _NO_ROOM.search(message):
        yield HYPERPOD.says(at, found[0], "not-provisioned", evidence, message.rstrip("."), report.names)
    elif _NO_ROOM.search(message) or (not found and "provision" in words):
        yield LaunchCall(
            at=at,
            launcher="hyperpod",
            fleet=report.cluster_name,
            queue=report.instance_group_name,
            pool=f"{report.cluster_name}/{report.instance_group_name}",
            types=tuple(_TYPE.findall(message)[:1]),
            missing=1,
            errors=(LaunchError(message=message, evidence=evidence, rule="hyperpod-not-launched"),),
        )


def documents(document: Mapping[str, Any], now: float, identify: Identify) -> Iterator[Fact]:
    """From `aws sagemaker describe-cluster`, `-node` and `-event`, and `list-cluster-nodes` and `-events`."""
    if "ClusterStatus" in document:
        yield from cluster_state(document, now)
    for each in filter(None, [document.get("EventDetails"), *document.get("Events", ())]):
        if "ClusterArn" in each:
            yield from cluster_event(each, now)
    for each in filter(None, [document.get("NodeDetails"), *document.get("ClusterNodeSummaries", ())]):
        node = _read(each)
        if node.instance_id and node.instance_status.get("Status") == "Failure":
            message = node.instance_status.get("Message") or "Failure"
            evidence = Evidence(origin=_ORIGIN, text=message)
            yield from list(_failure(node, message, now)) or [fault(now, node.instance_id, evidence, node.names)]
