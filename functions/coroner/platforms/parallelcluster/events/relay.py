"""The `Cluster Event`s that need no memory: relayed ones, and those derived from single lines."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any

import msgspec

from coroner.model.access import Access
from coroner.model.base import LAST_TIME, digest, epoch, iso
from coroner.model.events import LIST_LIMIT, ClusterEvent, Level, Origin
from coroner.model.facts import Fact
from coroner.model.logs import LogLine
from coroner.model.settings import Settings
from coroner.platforms.parallelcluster.cluster.facts import ClusterSubject
from coroner.platforms.parallelcluster.events import terminations
from coroner.platforms.parallelcluster.events.derived import derived, expanded
from coroner.platforms.parallelcluster.events.structured import ENVELOPE, LogLevel, Structured, log_level_of
from coroner.platforms.slurm.lines import LineFormat, SplitLine, split
from coroner.platforms.slurm.parser import Parsers
from coroner.text.redact import Redactor

FILTER_TERMS = ("event-type",)

_REQUIRED = ("datetime", "level", "event-type", "message")
_LONGEST_TEXT = 8192
_DEEPEST = 20
_LARGEST_EVENT = 200_000  # bytes: it must still fit a queue or a topic that a consumer's rule sends it to
_LEVELS = {LogLevel.WARNING: Level.WARNING, LogLevel.ERROR: Level.ERROR, LogLevel.CRITICAL: Level.ERROR}
_TERMINATIONS = Parsers(terminations.PARSERS)


def relay(lines: Sequence[LogLine], access: Access) -> list[ClusterEvent]:
    """The events in the lines, which are not redacted yet: masking a secret inside JSON could break the JSON."""
    parts = [split(line) for line in lines]
    emitted = [event for line in parts if (event := _emitted(line))]
    events = wrap(wanted(emitted, access.settings), Origin.RELAYED, access)
    if LogLevel[access.settings.cluster_event_level] == LogLevel.DEBUG:
        made = [one for event in emitted for one in expanded(event)]
        made += [one for line in parts for one in derived(line)]
        made += _terminate_counts(parts, access)
        events += wrap(made, Origin.DERIVED, access)
    return events


def _emitted(line: SplitLine) -> Structured | None:
    """The event that the cluster wrote as this line. None for one that the CloudWatch agent cut short."""
    if line.format is not LineFormat.JSON or "event-type" not in line.text:
        return None
    try:
        event = msgspec.json.decode(line.text, type=Structured)
        if not all(isinstance(event.get(key), str) for key in _REQUIRED) or "node-role" not in event:
            return None
        return event if 0 <= epoch(event["datetime"]) < LAST_TIME else None
    except (ValueError, OverflowError, RecursionError):
        return None


def wanted(events: Iterable[Structured], settings: Settings) -> list[Structured]:
    return [event for event in events if log_level_of(event) >= LogLevel[settings.cluster_event_level]]


def wrap(events: Iterable[Structured], origin: Origin, access: Access) -> list[ClusterEvent]:
    """The events as `Cluster Event`s. Each id is a digest of the rest, so repeats share it and no id has two bodies."""
    redact = cache(access.redact)  # most strings recur in every event
    return [_wrap(event, origin, access.settings, redact) for event in events]


def _wrap(event: Structured, origin: Origin, settings: Settings, redact: Callable[[str], str]) -> ClusterEvent:
    at, shown = epoch(event["datetime"]), _fit(event, redact)
    # A user's patterns hide neither what an event is routed by, nor that two events differ.
    judged = _fit(event, Redactor().redact) if settings.redact else shown
    event = shown | {key: judged[key] for key in ENVELOPE if key in judged and key != "message"}
    told_apart = [] if event == judged else [digest(judged)[:6]]
    if len(msgspec.json.encode(event)) > _LARGEST_EVENT:
        envelope = {key: event[key] for key in ENVELOPE if key in event and not isinstance(event[key], dict | list)}
        event = envelope | {"detail": {}, "truncated": True}
    name = event.get("cluster-name")
    detail = ClusterEvent(
        event_id="",
        datetime=iso(at),
        cluster_name=name if isinstance(name, str) else None,
        level=_LEVELS.get(log_level_of(event), Level.INFO),
        message=event["message"],
        labels=settings.labels,
        event_type=event["event-type"],
        origin=origin,
        event=event,
    )
    return msgspec.structs.replace(detail, event_id=digest(detail, *told_apart))


def _fit(value: Any, redact: Callable[[str], str], depth: int = 0) -> Any:
    """The value redacted, and within what EventBridge accepts, so that one event cannot fail its batch."""
    if depth > _DEEPEST:
        return None
    if isinstance(value, dict):
        return {key: _fit(item, redact, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_fit(item, redact, depth + 1) for item in value[:LIST_LIMIT]]
    if isinstance(value, str):
        return redact(value)[:_LONGEST_TEXT]
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        return str(value)
    return value


def _terminate_counts(lines: Sequence[SplitLine], access: Access) -> Iterator[Structured]:
    """The terminate-count events. Each delivery stores its lines before it reads others', so the last sees all."""
    by_group: dict[str, list[Fact]] = defaultdict(list)
    for line in lines:
        if line.format is LineFormat.DAEMON and (facts := _TERMINATIONS.read(line)):
            by_group[line.group] += facts
    for group, new_facts in by_group.items():
        access.file(new_facts)
        times, margin = [fact.at for fact in new_facts], terminations.ROUND + 1
        around = access.lookup(ClusterSubject.CLUSTER.of(group), since=min(times) - margin, until=max(times) + margin)
        yield from terminations.terminate_counts(around, new_facts)
