"""All the platforms as one. Where two answer the same question, the earlier in the registry wins."""

import dataclasses
from collections.abc import Collection, Mapping, Sequence
from functools import cache, cached_property, reduce
from operator import or_
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from coroner.model import instance_facts, statements
from coroner.model.access import Access, Ask
from coroner.model.envelope import MISSHAPEN, Envelope
from coroner.model.facts import Fact, kinds_in
from coroner.model.identity import Clues, Identity
from coroner.model.incidents import IncidentKind
from coroner.model.launches import LaunchOutcome, LaunchSuccess
from coroner.model.lifecycle import LifeFacts, NodeReport
from coroner.model.logs import StreamName
from coroner.model.platform import LogSource, Monitor, OutageWords, Platform
from coroner.model.sequences import distinct

R = TypeVar("R", Identity, NodeReport)
_YEAR_3000 = 32_503_680_000


class Malformed(ValueError):
    """Not an event, or one that lacks what its kind must have."""


class Registry:
    def __init__(self, platforms: Sequence[Platform]) -> None:
        self.platforms = platforms
        self.events = [source for each in platforms for source in each.events]
        self.logs = [source for each in platforms for source in each.logs]
        self.log_groups = [f"{source.prefix}*" for source in self.logs]
        self.node_log_groups = [f"{source.prefix}*" for source in self.logs if source.node_streams]
        self.monitors: dict[str, Monitor[Any]] = {
            each.monitor.subject: each.monitor for each in platforms if each.monitor
        }
        self.any_fact = reduce(
            or_,
            [*kinds_in(instance_facts), *kinds_in(statements), *(kind for each in platforms for kind in each.facts)],
        )
        self.actions = sorted({action for each in platforms for action in each.actions})
        self.event_actions = sorted({action for each in self.events for action in each.actions})
        self.rules = tuple(each.rules for each in platforms if each.rules)
        self.log_source = cache(self._log_source)
        self._tags = {key for each in platforms for key in each.tags}
        self._tag_prefixes = tuple(key for key in self._tags if key.endswith("/"))

    def identify(self, clues: Clues) -> Identity:
        return _merged(Identity, [each.identify(clues) for each in self.platforms])

    def lifecycle(self, life: LifeFacts) -> NodeReport:
        """One report with every platform's events, oldest first."""
        reports = [report for each in self.platforms if (report := each.lifecycle(life))]
        events = sorted((event for report in reports for event in report.events), key=lambda event: event.at)
        advice = {rule: text for report in reversed(reports) for rule, text in report.advice.items()}
        return replace(_merged(NodeReport, reports), events=events, advice=advice)

    def pool_tags(self, pool: Mapping[str, str], access: Access) -> Mapping[str, str] | None:
        return next((tags for each in self.platforms if (tags := each.pool_tags(pool, access)) is not None), None)

    def stream_name(self, stream: str) -> StreamName:
        names = [each.stream_name(stream) for each in self.logs]
        return next((each for each in names if each.instance_id), names[0])

    def words_for(self, outage: IncidentKind) -> OutageWords:
        unknown = OutageWords(f"{outage} in {{fleet}} ({{cause}})", outage, "it is no longer reported")
        return next((each.words[outage] for each in self.monitors.values() if outage in each.words), unknown)

    def known_tags(self, tags: Mapping[str, str]) -> dict[str, str]:
        """The tags that some platform reads. Users' others can hold anything, so they are not stored."""
        return {key: value for key, value in tags.items() if key in self._tags or key.startswith(self._tag_prefixes)}

    def parse_event(self, body: str, watched_keys: Collection[str] = (), ask: Ask | None = None) -> list[Fact]:
        """The facts in an EventBridge event. One of a kind that no platform reads has none."""
        try:
            event = Envelope.decode(body, self.identify, watched_keys, ask)
            sources = [
                each for each in self.events if (each.source, each.detail_type) == (event.source, event.detail_type)
            ]
            facts = [fact for source in sources for fact in source.parse(event)]
            if any(not 0 < fact.at < _YEAR_3000 for fact in facts):
                raise ValueError("its time is out of range")
            return facts
        except MISSHAPEN as error:
            raise Malformed(f"not an event that Coroner can read: {error}") from error

    def launch_outcomes(self, facts: Sequence[Fact]) -> list[LaunchOutcome]:
        """What came of one launcher's facts, oldest first. Their order and repeats make no difference."""
        found = next((each for platform in self.platforms if (each := platform.launches(facts)) is not None), [])
        return sorted(found, key=lambda outcome: (outcome.at, isinstance(outcome, LaunchSuccess)))

    def parse_document(self, document: Mapping[str, Any], now: float) -> list[Fact]:
        """The facts in a saved event, or in what a `describe` command printed."""
        if "detail-type" in document:
            return self.parse_event(msgspec.json.encode(document).decode())
        try:
            return [fact for each in self.platforms for fact in each.documents(document, now, self.identify)]
        except MISSHAPEN as error:
            raise Malformed(f"not a reply that Coroner can read: {error}") from error

    def _log_source(self, group: str) -> LogSource:
        return next((each for each in self.logs if group.startswith(each.prefix)), None) or self._of_any_group

    @cached_property
    def _of_any_group(self) -> LogSource:
        """For files, and for the groups that users name."""
        readers = [each for each in self.logs if each.default or each.sign]
        return dataclasses.replace(
            readers[0],
            terms=distinct(term for each in readers if each.default for term in each.terms),
            parse=lambda line: [fact for each in readers for fact in each.parse(line)],
            pair=next((each.pair for each in readers if each.pair), None),
        )


def _merged(kind: type[R], answers: Sequence[R]) -> R:
    """One record with the first value that any of the answers has for each field."""
    columns = zip(kind.__struct_fields__, *map(msgspec.structs.astuple, answers), strict=True)
    return kind(**{name: value for name, *values in columns if (value := next(filter(None, values), None))})
