"""EC2, read only."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from coroner.aws.calls import Clients, code_of, parsing
from coroner.model.base import epoch
from coroner.model.instance_facts import DEAD, DYING, PERFORMANCE, Snapshot, StatusChange
from coroner.model.sequences import batched
from coroner.ports import Console, Denied, Garbled, PortError, Unavailable, Unsupported

if TYPE_CHECKING:
    from mypy_boto3_ec2 import EC2Client
    from mypy_boto3_ec2.type_defs import InstanceTypeDef

_FILTER_VALUES = 200
_STATUS_IDS = 100
_MOST_GARBLED = 100  # replies, in one listing
_LONGEST_PREFIX = 9  # characters of an id: enough to tell one instance in a million
_BY_ID = {"attempts": 3, "timeout": 6}  # its callers have 30 seconds, and work to do without it
_UNASKED = ("Client.InstanceInitiatedShutdown", "Server.InternalError")
_XEN_REFUSALS = ("Unsupported", "InvalidParameter")  # AWS does not document the code
_TRANSITION_TIME = re.compile(r"\((\d{4}-\d\d-\d\d \d\d:\d\d:\d\d) (?:GMT|UTC)\)")
_CHECKS = {  # Coroner's word: the filter, and the field of the reply
    "system": ("system-status.status", "SystemStatus"),
    "instance": ("instance-status.status", "InstanceStatus"),
    "attached-ebs": ("attached-ebs-status.status", "AttachedEbsStatus"),
    PERFORMANCE: ("performance-status.status", "PerformanceStatus"),
}


@dataclass(frozen=True)
class Ec2Reader:
    clients: Clients
    now: Callable[[], float]
    warn: Callable[[str], None] = lambda message: None

    def describe(self, instance_ids: Sequence[str]) -> list[Snapshot]:
        # By filter, because one unknown id among InstanceIds fails the whole call.
        batches = batched(instance_ids, _FILTER_VALUES)
        return [snapshot for batch in batches for snapshot in self.matching({"instance-id": batch}, **_BY_ID)]

    def in_states(self, states: Sequence[str], tags: dict[str, str] | None = None) -> Iterator[Snapshot]:
        by_tag = {f"tag:{key}": [value] for key, value in (tags or {}).items()}
        return self.matching({"instance-state-name": states, **by_tag})

    def in_reservation(self, reservation_id: str) -> Iterator[Snapshot]:
        return self.matching(
            {"instance-state-name": ["pending", "running"], "capacity-reservation-id": [reservation_id]}
        )

    def running_of_types(self, patterns: Sequence[str]) -> Iterator[Snapshot]:
        return self.matching({"instance-state-name": ["running"], "instance-type": patterns})

    def ended_unasked(self) -> Iterator[Snapshot]:
        return self.matching({"instance-state-name": sorted(DYING | DEAD), "state-reason-code": _UNASKED})

    def matching(self, filters: dict[str, Sequence[str]], **patience: int) -> Iterator[Snapshot]:
        """The instances that match. One that garbles every reply that it is in is narrowed down, and left out."""
        left, garbled, given = [filters], 0, set()
        while left:
            asked = left.pop()
            try:
                for snapshot in self._described(asked, patience):
                    if snapshot.instance_id not in given:
                        given.add(snapshot.instance_id)
                        yield snapshot
            except Garbled as error:
                garbled, ids = garbled + 1, asked.get("instance-id", ["i-*"])
                parts = _halves(ids)
                if garbled > _MOST_GARBLED or (asked is filters and not parts):
                    raise
                if not parts:
                    self.warn(f"{ids[0]} is left out: {error}")
                left += [{**filters, "instance-id": part} for part in parts]

    def _described(self, filters: dict[str, Sequence[str]], patience: dict[str, int]) -> Iterator[Snapshot]:
        with parsing():
            for page in self._pages("describe_instances", filters, patience):
                now = self.now()
                yield from (_snapshot(each, now) for group in page["Reservations"] for each in group["Instances"])

    def impaired(self) -> list[StatusChange]:
        statuses: dict[str, dict[str, Any]] = {}
        for check, (name, _) in _CHECKS.items():  # filters of different names must all match, so each is a call
            with suppress(PortError) if check == PERFORMANCE else nullcontext():  # a region may refuse its filter
                for page in self._pages("describe_instance_status", {name: ["impaired"]}, {}):
                    statuses |= {status["InstanceId"]: status for status in page["InstanceStatuses"]}
        return [change for status in statuses.values() if (change := _status_change(status, self.now())).failing]

    def passing(self, instance_ids: Sequence[str]) -> set[str]:
        batches = batched(instance_ids, _STATUS_IDS)
        pages = (
            page for ids in batches for page in self._paginate("describe_instance_status", {}, InstanceIds=list(ids))
        )
        return {status["InstanceId"] for page in pages for status in page["InstanceStatuses"] if _passes(status)}

    def console(self, instance_id: str, *, latest: bool) -> Console:
        client: EC2Client = self.clients.get("ec2", attempts=1)
        try:
            with parsing():
                reply = client.get_console_output(InstanceId=instance_id, **({"Latest": True} if latest else {}))
        except (Denied, Unavailable):
            raise
        except PortError as error:
            if code_of(error) in ("InvalidInstanceID.NotFound", "IncorrectInstanceState"):
                return Console()
            if latest and (code_of(error) or "").startswith(_XEN_REFUSALS):
                raise Unsupported(str(error)) from error
            raise
        updated = reply.get("Timestamp")
        return Console(text=reply.get("Output") or "", updated=updated.timestamp() if updated else None)

    def _pages(
        self, call: str, filters: dict[str, Sequence[str]], patience: dict[str, int]
    ) -> Iterator[dict[str, Any]]:
        wanted = [{"Name": name, "Values": list(values)} for name, values in filters.items()]
        return self._paginate(call, patience, Filters=wanted, MaxResults=500)

    def _paginate(self, call: str, patience: dict[str, int], **request: Any) -> Iterator[dict[str, Any]]:
        with parsing():
            paginator = self.clients.get("ec2", **patience).get_paginator(call)
            yield from paginator.paginate(**request, IncludeManagedResources=True)


def _halves(ids: Sequence[str]) -> list[Sequence[str]]:
    """Two lists of ids, or of their prefixes, that match what this one does. None once it is narrow enough."""
    if len(ids) == 1 and ids[0].endswith("*") and len(ids[0]) <= _LONGEST_PREFIX:
        ids = [f"{ids[0][:-1]}{digit:x}*" for digit in range(16)]
    return [ids[: len(ids) // 2], ids[len(ids) // 2 :]] if len(ids) > 1 else []


def _snapshot(instance: "InstanceTypeDef", now: float) -> Snapshot:
    reason = instance.get("StateReason", {})
    changed = _TRANSITION_TIME.search(instance.get("StateTransitionReason", ""))
    return Snapshot(
        at=now,
        instance_id=instance["InstanceId"],
        state=instance["State"]["Name"],
        launched_at=instance["LaunchTime"].timestamp(),
        changed_at=epoch(changed[1]) if changed else None,
        reason_code=reason.get("Code") or None,
        reason_message=reason.get("Message") or None,
        type=instance.get("InstanceType"),
        zone=instance.get("Placement", {}).get("AvailabilityZone"),
        image=instance.get("ImageId"),
        subnet=instance.get("SubnetId"),
        address=instance.get("PrivateIpAddress"),
        dns_name=instance.get("PrivateDnsName") or None,
        lifecycle=instance.get("InstanceLifecycle") or "on-demand",
        reservation_id=instance.get("CapacityReservationId"),
        tags={tag["Key"]: tag.get("Value", "") for tag in instance.get("Tags", [])},
    )


def _passes(status: dict[str, Any]) -> bool:
    """Whether all checks pass: not while one is `initializing` or `insufficient-data`. Only Nitro has the EBS check."""
    results = {word: status.get(field, {}).get("Status", "ok") for word, (_, field) in _CHECKS.items()}
    # The performance check may have no data for good, where it has nothing to measure.
    return results.pop(PERFORMANCE) != "impaired" and set(results.values()) <= {"ok", "not-applicable"}


def _status_change(status: dict[str, Any], now: float) -> StatusChange:
    checks = {word: status.get(field, {}) for word, (_, field) in _CHECKS.items()}
    failing = {word: check for word, check in checks.items() if check.get("Status") == "impaired"}
    times = [each.get("ImpairedSince") for check in failing.values() for each in check.get("Details", [check])]
    since = max((each.timestamp() for each in times if each), default=now)
    advice = failing.get(PERFORMANCE, {}).get("Remediation")
    return StatusChange(at=since, instance_id=status["InstanceId"], failing=tuple(failing), remediation=advice)
