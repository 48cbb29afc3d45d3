"""Events from AWS's own services, archives in templates, and schedules that come round sooner."""

import json
from typing import Any

from ministack.services import eventbridge
from ministack.services.cloudformation import provisioners

Properties = dict[str, Any]


def install(speedup: float) -> None:
    provisioners._RESOURCE_HANDLERS["AWS::Events::Archive"] = {
        "create": _create_archive,
        "update": _update_archive,
        "delete": lambda name, properties: eventbridge._delete_archive({"ArchiveName": name}),
    }
    period = eventbridge._parse_rate_seconds
    eventbridge._parse_rate_seconds = lambda rate: (seconds := period(rate)) and seconds / speedup
    eventbridge._SCHEDULER_TICK_INTERVAL = 0.5


def deliver(event: dict[str, Any]) -> None:
    """Put a whole event on the default bus. PutEvents refuses `aws.` sources, and would change its id and time."""
    eventbridge._dispatch_event(
        {
            "EventId": event["id"],
            "Source": event["source"],
            "DetailType": event["detail-type"],
            "Detail": json.dumps(event["detail"]),
            "Time": event["time"],
            "Resources": event["resources"],
        }
    )


def _create_archive(logical_id: str, properties: Properties, stack: str) -> tuple[str, Properties]:
    name = properties.get("ArchiveName") or f"{stack}-{logical_id}"[:48]
    return _store_archive(eventbridge._create_archive, name, properties)


def _update_archive(name: str, old: Properties, new: Properties, stack: str) -> tuple[str, Properties]:
    return _store_archive(eventbridge._update_archive, name, new)


def _store_archive(action: Any, name: str, properties: Properties) -> tuple[str, Properties]:
    status, _, body = action(
        {
            "ArchiveName": name,
            "EventSourceArn": properties["SourceArn"],
            "RetentionDays": properties.get("RetentionDays", 0),
            "EventPattern": json.dumps(properties["EventPattern"]) if properties.get("EventPattern") else "",
        }
    )
    if status != 200:
        raise ValueError(json.loads(body)["message"])
    return name, {"Arn": eventbridge._archives[name]["ArchiveArn"]}
