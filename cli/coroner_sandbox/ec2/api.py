"""EC2's API over a fleet, with boto3's parameters and replies."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from coroner_sandbox.ec2 import consoles, filters, shapes
from coroner_sandbox.ec2.events import ACCOUNT
from coroner_sandbox.ec2.fleet import Fleet, not_found
from coroner_sandbox.ec2.instances import Change, Instance
from coroner_sandbox.ec2.limits import Ec2Error, TokenBucket
from coroner_sandbox.ec2.shapes import Shape

ACTIONS = ("DescribeInstances", "DescribeInstanceStatus", "GetConsoleOutput")
PAGE_SIZES = range(5, 1001)

Request = Mapping[str, Any]


class Ec2Api:
    def __init__(self, fleet: Fleet) -> None:
        self.calls: Counter[str] = Counter()
        self.throttled: Counter[str] = Counter()
        self._fleet = fleet
        self._everyone: list[Instance] = []
        behaviour = fleet.behaviour
        self._buckets = {action: TokenBucket(behaviour.burst, behaviour.refill_per_second) for action in ACTIONS}

    def call(self, now: float, action: str, request: Request) -> Shape:
        """The reply to one call, such as `call(now, "GetConsoleOutput", {"InstanceId": ...})`. Raises `Ec2Error`."""
        if action not in ACTIONS:
            raise Ec2Error("InvalidAction", f"The action {action} is not valid for this web service.")
        self.calls[action] += 1
        if not self._buckets[action].take(now):
            self.throttled[action] += 1
            raise Ec2Error("RequestLimitExceeded", "Request limit exceeded.")
        if action == "GetConsoleOutput":
            return self._console(now, request)
        return self._describe(now, request) if action == "DescribeInstances" else self._statuses(now, request)

    def _describe(self, now: float, request: Request) -> Shape:
        found, more = self._page(now, request, filters.instance_tests(request.get("Filters", ())))
        reservations = [
            {
                "ReservationId": f"r-{instance.id[2:]}",
                "OwnerId": ACCOUNT,
                "Instances": [shapes.description(instance, change, now)],
            }
            for instance, change in found
        ]
        return {"Reservations": reservations, **more}

    def _statuses(self, now: float, request: Request) -> Shape:
        tests = filters.status_tests(request.get("Filters", ()), self._fleet.behaviour)
        if not request.get("IncludeAllInstances"):
            tests.insert(0, lambda instance, change, now: change.state == "running")
        found, more = self._page(now, request, tests)
        return {"InstanceStatuses": [shapes.status(instance, change, now) for instance, change in found], **more}

    def _console(self, now: float, request: Request) -> Shape:
        instance = self._fleet.find(request["InstanceId"])
        if now < instance.changes[0].shown_at:
            raise not_found(instance.id)
        if not request.get("Latest"):
            served = consoles.posted(instance, now, self._fleet.behaviour)
        elif instance.machine.nitro:
            served = consoles.latest(instance, now)
        else:
            raise Ec2Error("UnsupportedOperation", "This instance type does not support retrieving the latest output.")
        if served and served[0]:
            stamp = consoles.timestamp(instance, served[1], now, self._fleet.behaviour)
            return {"InstanceId": instance.id, "Output": served[0], "Timestamp": shapes.moment(stamp)}
        if now >= instance.forgotten_at:
            raise not_found(instance.id)
        return {"InstanceId": instance.id, "Timestamp": shapes.moment(now)}

    def _page(
        self, now: float, request: Request, tests: Sequence[filters.Test]
    ) -> tuple[list[tuple[Instance, Change]], Shape]:
        candidates, size = self._candidates(now, request), request.get("MaxResults")
        if size is not None and size not in PAGE_SIZES:
            raise Ec2Error("InvalidParameterValue", f"Value ( {size} ) for parameter maxResults is invalid.")
        if not (token := request.get("NextToken") or "0").isdecimal():
            raise Ec2Error("InvalidPaginationToken", f"The pagination token '{token}' is not valid")
        found = []
        for index in range(int(token), len(candidates)):
            instance = candidates[index]
            change = instance.shown(now)
            if change and all(test(instance, change, now) for test in tests):
                found.append((instance, change))
                # As on EC2, a full page has a token even when the next one will be empty.
                if len(found) == size:
                    return found, {"NextToken": str(index + 1)}
        return found, {}

    def _candidates(self, now: float, request: Request) -> Sequence[Instance]:
        known = self._fleet.instances
        if ids := request.get("InstanceIds"):
            if "MaxResults" in request:
                raise Ec2Error(
                    "InvalidParameterCombination",
                    "The parameter instancesSet cannot be used with the parameter maxResults",
                )
            for instance_id in ids:
                if self._fleet.find(instance_id).shown(now) is None:
                    raise not_found(instance_id)
        else:
            ids = filters.named_ids(request.get("Filters", ()))
        if ids is not None:
            return [known[instance_id] for instance_id in dict.fromkeys(ids) if instance_id in known]
        if len(self._everyone) != len(known):
            self._everyone = list(known.values())
        return self._everyone
