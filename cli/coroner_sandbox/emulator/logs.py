"""CloudWatch Logs as AWS has it: filter patterns, five filters a group, and searches by prefix and by page."""

import time
from math import inf
from typing import Any

from ministack.core.responses import error_response_json, json_response
from ministack.services import cloudwatch_logs

from coroner_sandbox.emulator import meter
from coroner_sandbox.log_patterns import matcher

FILTERS_PER_GROUP = 5
PAGE_SIZE = 10_000

Request = dict[str, Any]

_put_any_filter = cloudwatch_logs._put_subscription_filter


def install() -> None:
    cloudwatch_logs._subscription_pattern_matches = lambda pattern, message: matcher(pattern)(message)
    cloudwatch_logs._put_subscription_filter = _put_filter
    cloudwatch_logs._filter_log_events = _search


def _put_filter(request: Request) -> Any:
    if refusal := _refusal(request["logGroupName"], request):
        return refusal
    names = {*cloudwatch_logs._log_groups[request["logGroupName"]]["subscriptionFilters"], request["filterName"]}
    if len(names) > FILTERS_PER_GROUP:
        return error_response_json("LimitExceededException", "Resource limit exceeded.", 400)
    return _put_any_filter(request)


def _search(request: Request) -> Any:
    meter.times["FilterLogEvents"].append(time.time())
    group = cloudwatch_logs._resolve_log_group_name(request)
    if refusal := _refusal(group, request):
        return refusal
    matches = matcher(request.get("filterPattern", ""))
    found = [
        {**event, "logStreamName": name}
        for name, stream in list(cloudwatch_logs._log_groups[group]["streams"].items())
        if name.startswith(request.get("logStreamNamePrefix", "")) and name in request.get("logStreamNames", [name])
        for event in stream["events"]
        if request.get("startTime", 0) <= event["timestamp"] <= request.get("endTime", inf)
        and matches(event["message"])
    ]
    found.sort(key=lambda event: event["timestamp"])
    if not request.get("startFromHead", True):
        found.reverse()
    start = int(request.get("nextToken", 0))
    end = start + request.get("limit", PAGE_SIZE)
    return json_response({"events": found[start:end], **({"nextToken": str(end)} if end < len(found) else {})})


def _refusal(group: str, request: Request) -> Any:
    if group not in cloudwatch_logs._log_groups:
        return error_response_json("ResourceNotFoundException", "The specified log group does not exist.", 400)
    try:
        matcher(request.get("filterPattern", ""))
    except ValueError as error:
        return error_response_json("InvalidParameterException", str(error), 400)
    return None
