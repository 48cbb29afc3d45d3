"""An instance as boto3 returns it."""

from datetime import UTC, datetime
from typing import Any

from coroner_sandbox.ec2.fleet import INITIALIZING, SELF, SPOT, USER
from coroner_sandbox.ec2.instances import Change, Instance

Shape = dict[str, Any]

STATE_CODES = {"pending": 0, "running": 16, "shutting-down": 32, "terminated": 48, "stopping": 64, "stopped": 80}
STATUS_KEYS = {"system": "SystemStatus", "instance": "InstanceStatus", "attached-ebs": "AttachedEbsStatus"}


def moment(at: float) -> datetime:
    """The time in whole seconds, as EC2 gives it."""
    return datetime.fromtimestamp(int(at), UTC)


def hostname(address: str) -> str:
    return f"ip-{address.replace('.', '-')}"


def description(instance: Instance, change: Change, now: float) -> Shape:
    machine = instance.machine
    shape: Shape = {
        "InstanceId": instance.id,
        "ImageId": machine.image,
        "InstanceType": machine.type,
        "Hypervisor": "xen",  # on Nitro too
        "Placement": {"AvailabilityZone": machine.zone},
        "LaunchTime": moment(change.life.started_at),
        "State": _state(change),
        "StateTransitionReason": _transition_reason(change),
        "PrivateDnsName": "",
    }
    if change.reason:
        shape["StateReason"] = {"Code": change.reason[0], "Message": change.reason[1]}
    if now < instance.address_gone_at:
        shape["PrivateIpAddress"] = instance.address
        shape["PrivateDnsName"] = f"{hostname(instance.address)}.ec2.internal"
        shape["SubnetId"] = machine.subnet
    if tags := instance.tags(now):
        shape["Tags"] = [{"Key": key, "Value": value} for key, value in tags.items()]
    if machine.lifecycle:
        shape["InstanceLifecycle"] = machine.lifecycle
    if machine.reservation_id:
        shape["CapacityReservationId"] = machine.reservation_id
    return shape


def check_status(instance: Instance, change: Change, now: float, check: str) -> str:
    if change.state != "running":
        return "not-applicable"
    failing = instance.failing(now, change.life)[1]
    if INITIALIZING in failing:
        return INITIALIZING
    return "impaired" if check in failing else "ok"


def status(instance: Instance, change: Change, now: float) -> Shape:
    shape: Shape = {
        "InstanceId": instance.id,
        "AvailabilityZone": instance.machine.zone,
        "InstanceState": _state(change),
    }
    for check, key in STATUS_KEYS.items():
        shape[key] = {"Status": check_status(instance, change, now, check)}
        if shape[key]["Status"] == "impaired":
            since = moment(instance.failing(now, change.life)[0])
            shape[key]["Details"] = [{"Name": "reachability", "Status": "failed", "ImpairedSince": since}]
        elif shape[key]["Status"] == "ok":
            shape[key]["Details"] = [{"Name": "reachability", "Status": "passed"}]
    if check_status(instance, change, now, "performance") == "impaired":  # few instances have this check at all
        since = moment(instance.failing(now, change.life)[0])
        shape["PerformanceStatus"] = {"Status": "impaired", "ImpairedSince": since, "Remediation": "reboot"}
    return shape


def _state(change: Change) -> Shape:
    return {"Code": STATE_CODES[change.state], "Name": change.state}


def _transition_reason(change: Change) -> str:
    """StateTransitionReason: free text, in which only some endings have a time."""
    if change.reason is None or change.requested_at is None:
        return ""
    code = change.reason[0]
    if code in (USER, SPOT):
        who = "User" if code == USER else "Service"
        return f"{who} initiated ({moment(change.requested_at):%Y-%m-%d %H:%M:%S} GMT)"
    return "User initiated" if code == SELF else code
