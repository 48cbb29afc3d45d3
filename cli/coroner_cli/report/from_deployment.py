"""A report's contents, from a deployment's table and bucket."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from math import inf

from coroner.incidents.keys import Key, key_of, key_of_case
from coroner.model.cases import Summary
from coroner.model.causes import ROUTINE
from coroner.model.incidents import Incident, IncidentKind, IncidentStatus, Severity
from coroner.model.sequences import batched
from coroner.ports import PortError
from coroner.storage.baselines import usable_baseline
from coroner.storage.cases import cases_behind
from coroner.text.blocks import lines_of
from coroner.workflows.context import Context
from coroner_cli.aws_errors import explain
from coroner_cli.listing import Wanted, listed_cases, listed_incidents
from coroner_cli.report.contents import Contents, Entry, Excerpt, ExcerptLine, Listed, most_serious_first
from coroner_cli.report.excerpts import add_text

MOST_ROUTINE = 1000
"""A busy cluster scales down far more nodes than anybody will read about."""

_BATCH = 100
_MOST_ERRORS = 20
_URGENCY = {word: rank for kind in (IncidentStatus, Severity) for rank, word in enumerate(kind)}


def gather(
    context: Context, wanted: Wanted, since: float, until: float, say: Callable[[str], None] = lambda step: None
) -> Contents:
    now = context.now()
    # Cases are listed by their latest revision, which may be long after they happened.
    listed = {each.case_id: each for each in listed_cases(context.store, wanted, since, now)}
    summaries = sorted((each for each in listed.values() if since <= each.at <= until), key=lambda each: -each.at)
    routine = [each for each in summaries if each.outcome in ROUTINE]
    others = [each for each in summaries if each.outcome not in ROUTINE]
    say(f"Reading {len(summaries):,} cases")
    entries = sorted(_entries(context, others + routine[:MOST_ROUTINE]), key=most_serious_first)

    consoles = _Consoles(context, say)
    with_console = [entry for entry in entries if entry.case.console]
    _add_baselines(context, with_console)
    add_text(with_console, consoles.read)
    incidents = [each for each in listed_incidents(context.store, wanted, since, until) if _matters(each, since)]
    filters = [f"{name} {value}" for name, value in (("cluster", wanted.cluster), ("queue", wanted.queue)) if value]
    return Contents(
        source=", ".join([f"Deployment {context.settings.name}", *filters]),
        made_at=now,
        period=(since, until),
        entries=entries,
        incidents=list(_with_members(sorted(incidents, key=_most_urgent_first), entries)),
        routine_left_out=len(routine[MOST_ROUTINE:]),
        warnings=consoles.warnings(),
    )


def _entries(context: Context, summaries: Sequence[Summary]) -> Iterator[Entry]:
    batches = list(batched(summaries, _BATCH))
    for cases in context.ports.runtime.each(lambda batch: list(cases_behind(context.store, batch)), batches):
        yield from map(Entry, cases)


def _add_baselines(context: Context, entries: Sequence[Entry]) -> None:
    """Give each case that was judged beside healthy nodes its pool's baseline, as that is now."""
    pools = {entry: (used.id, used.image) for entry in entries if (used := entry.case.verdict.baseline)}
    keys = list(set(pools.values()))
    found = context.ports.runtime.each(lambda key: usable_baseline(context.store, *key), keys)
    baselines = dict(zip(keys, found, strict=True))
    for entry, key in pools.items():
        entry.baseline = baselines[key]


@dataclass
class _Consoles:
    """A console that cannot be had costs its case the text, and not the reader the report."""

    context: Context
    say: Callable[[str], None]
    asked: int = 0
    found: int = 0
    errors: int = 0
    reason: str = "they have expired or been deleted"

    def read(self, entries: Sequence[Entry]) -> list[list[Excerpt]]:
        self.say(f"Reading consoles ({self.asked:,})")
        texts = self.context.ports.runtime.each(self._text, entries)
        self.asked += len(texts)
        self.found += sum(map(bool, texts))
        return [[_numbered(text)] if text else [] for text in texts]

    def _text(self, entry: Entry) -> str | None:
        if entry.case.console is None or self.errors >= _MOST_ERRORS:
            return None
        try:
            return self.context.ports.objects.get(entry.case.console.key)
        except PortError as error:
            self.errors += 1
            self.reason = str(explain(error))
            return None

    def warnings(self) -> list[str]:
        missing = self.asked - self.found
        return [f"{missing:,} of {self.asked:,} stored consoles could not be read: {self.reason}."] if missing else []


def _numbered(console: str) -> Excerpt:
    return Excerpt("console", [ExcerptLine(number, text) for number, text in enumerate(lines_of([console]), 1)])


def _matters(incident: Incident, since: float) -> bool:
    """Failures stay listed after they stop, and after later evidence has moved all their cases elsewhere."""
    if incident.kind != IncidentKind.FAILURES:
        return incident.status != IncidentStatus.MERGED
    return incident.case_count > 0 and (incident.ongoing or incident.last_seen >= since)


def _most_urgent_first(incident: Incident) -> tuple[int, int, int]:
    return _URGENCY.get(incident.status, 0), _URGENCY.get(incident.severity, 0), -incident.node_count


def _with_members(incidents: Sequence[Incident], entries: Sequence[Entry]) -> Iterator[Listed]:
    by_id = {entry.case.verdict.case_id: entry for entry in entries}
    by_key: dict[Key, list[Entry]] = defaultdict(list)
    for entry in entries:
        by_key[key_of_case(entry.case)].append(entry)
    for incident in incidents:
        if (key := key_of(incident)).kind == IncidentKind.FAILURES:
            alike = by_key[key]
            last = inf if incident.status == IncidentStatus.OPEN else incident.joined_at  # a sweep may be due
            yield Listed(incident, [entry for entry in alike if incident.after < entry.case.entered <= last])
        else:
            yield Listed(incident, [by_id[each] for each in incident.case_ids if each in by_id])
