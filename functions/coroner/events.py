"""Coroner's events as typed, immutable objects, for the programs that consume them.

Enums are open: a value that a later release adds is kept as it came. Fields that it adds are ignored.
"""

from collections.abc import Mapping
from typing import Any

import msgspec

from coroner.model import details
from coroner.model.causes import Action, Cause, Confidence, Fate, Outcome, Stage
from coroner.model.details import Detail
from coroner.model.events import SOURCE, CapacityBlockEnding, ClusterEvent, InstanceEvent, JobInterrupted, LaunchFailed
from coroner.model.incidents import IncidentEvent, Severity
from coroner.model.jobs import JobStateChanged
from coroner.model.verdicts import Verdict

__all__ = [
    "Action",
    "CapacityBlockEnding",
    "Cause",
    "ClusterEvent",
    "Confidence",
    "Detail",
    "Fate",
    "IncidentEvent",
    "InstanceEvent",
    "JobInterrupted",
    "JobStateChanged",
    "LaunchFailed",
    "Outcome",
    "Severity",
    "Stage",
    "Verdict",
    "parse",
]


def parse(event: Mapping[str, Any]) -> Detail | None:
    """The detail of a whole EventBridge event, or None if its detail-type is newer than this release.

    Raises ValueError for an event that is not Coroner's, or that lacks a field.
    """
    if event.get("source") != SOURCE:
        raise ValueError(f"not one of Coroner's events: its source is {event.get('source')!r}")
    kind = details.CLASSES.get(event.get("detail-type", ""))
    return msgspec.convert(event.get("detail"), kind) if kind else None
