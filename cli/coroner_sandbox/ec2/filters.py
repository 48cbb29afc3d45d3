"""The `Filters` of the Describe calls: values OR, filters AND, with `*` and `?`."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from fnmatch import translate
from typing import Any

from coroner_sandbox.ec2.behaviour import Behaviour
from coroner_sandbox.ec2.fleet import CHECKS
from coroner_sandbox.ec2.instances import Change, Instance
from coroner_sandbox.ec2.limits import Ec2Error
from coroner_sandbox.ec2.shapes import check_status

MAX_VALUES = 200

Filters = Sequence[Mapping[str, Any]]
Field = Callable[[Instance, Change, float], Iterable[str]]
Test = Callable[[Instance, Change, float], bool]

_COMMON: dict[str, Field] = {
    "instance-state-name": lambda instance, change, now: (change.state,),
    "availability-zone": lambda instance, change, now: (instance.machine.zone,),
}
_INSTANCE: dict[str, Field] = {
    **_COMMON,
    "instance-id": lambda instance, change, now: (instance.id,),
    "instance-type": lambda instance, change, now: (instance.machine.type,),
    "state-reason-code": lambda instance, change, now: change.reason[:1] if change.reason else (),
    "capacity-reservation-id": lambda instance, change, now: filter(None, [instance.machine.reservation_id]),
    "tag-key": lambda instance, change, now: instance.tags(now),
    "private-ip-address": lambda instance, change, now: (instance.address,) if now < instance.address_gone_at else (),
}


def instance_tests(filters: Filters) -> list[Test]:
    return _tests(filters, lambda name: _tag(name[4:]) if name.startswith("tag:") else _INSTANCE.get(name))


def status_tests(filters: Filters, behaviour: Behaviour) -> list[Test]:
    known = [check for check in CHECKS if check != "performance" or behaviour.knows_performance_filter]
    return _tests(filters, {**_COMMON, **{f"{check}-status.status": _check(check) for check in known}}.get)


def named_ids(filters: Filters) -> Sequence[str] | None:
    """The ids that a filter spells out, which spares a scan of the fleet."""
    for each in filters:
        if each["Name"] == "instance-id" and not any(map(_is_wild, each["Values"])):
            return list(each["Values"])
    return None


def _tests(filters: Filters, field_named: Callable[[str], Field | None]) -> list[Test]:
    if sum(len(each["Values"]) for each in filters) > MAX_VALUES:
        raise Ec2Error(
            "FilterLimitExceeded", f"The maximum number of filter values specified on a single call is {MAX_VALUES}"
        )
    tests = []
    for each in filters:
        if (field := field_named(each["Name"])) is None:
            raise Ec2Error("InvalidParameterValue", f"The filter '{each['Name']}' is invalid")
        tests.append(_test(field, each["Values"]))
    return tests


def _test(field: Field, values: Sequence[str]) -> Test:
    if any(map(_is_wild, values)):
        pattern = re.compile("|".join(translate(value.replace("[", "[[]")) for value in values))
        return lambda *state: any(map(pattern.match, field(*state)))
    wanted = frozenset(values)
    return lambda instance, change, now: not wanted.isdisjoint(field(instance, change, now))


def _tag(key: str) -> Field:
    return lambda instance, change, now: (instance.tags(now)[key],) if key in instance.tags(now) else ()


def _check(check: str) -> Field:
    return lambda instance, change, now: (check_status(instance, change, now, check),)


def _is_wild(value: str) -> bool:
    return "*" in value or "?" in value
