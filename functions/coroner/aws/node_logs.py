"""The streams that a node shipped to CloudWatch Logs."""

from dataclasses import dataclass
from typing import Any

from coroner.aws.calls import Clients, ignoring, translated
from coroner.model.logs import LogLine

_PAGES = 4
_LINES = 3000


@dataclass(frozen=True)
class CloudWatchNodeLogs:
    clients: Clients

    def tail(self, group: str, stream_prefix: str, since: float) -> list[LogLine]:
        query: dict[str, Any] = {
            "logGroupName": group,
            "logStreamNamePrefix": stream_prefix,
            "startTime": max(0, int(since * 1000)),
            "startFromHead": False,
            "limit": _LINES,
        }
        events: list[dict[str, Any]] = []
        with ignoring("ResourceNotFoundException"), translated():
            for _ in range(_PAGES):  # a page may be empty though more follow
                reply = self.clients.get("logs", attempts=1).filter_log_events(**query)
                events, query["nextToken"] = reply["events"], reply.get("nextToken")
                if events or not query["nextToken"]:
                    break
        # Many lines share a timestamp, and ids keep their order.
        events.sort(key=lambda event: (event["timestamp"], len(event.get("eventId", "")), event.get("eventId", "")))
        return [_line(group, event) for event in events]

    def groups(self, prefix: str) -> list[str]:
        with translated():
            pages = self.clients.get("logs", attempts=1).get_paginator("describe_log_groups")
            return [
                each["logGroupName"] for page in pages.paginate(logGroupNamePrefix=prefix) for each in page["logGroups"]
            ]


def _line(group: str, event: dict[str, Any]) -> LogLine:
    arrived = event["ingestionTime"] / 1000 if "ingestionTime" in event else None
    return LogLine(group, event["logStreamName"], event["timestamp"] / 1000, event["message"], arrived=arrived)
