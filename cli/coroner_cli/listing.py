"""What `coroner list` shows: cases or incidents by time, from the table's listings and never by a scan."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from itertools import chain, islice
from typing import TypeVar

from coroner.model.cases import Summary
from coroner.model.causes import TROUBLED, Cause, Outcome
from coroner.model.incidents import Incident
from coroner.storage.cases import cases_behind, summaries, troubles
from coroner.storage.incidents import incidents
from coroner.storage.rows import LISTING_LAG, Store
from coroner.workflows.context import Context
from coroner_cli.render import listings as render
from coroner_cli.render.json_lines import write_json_lines
from coroner_cli.render.terminal import warn

T = TypeVar("T", Summary, Incident)

POLL = 5


@dataclass(frozen=True, kw_only=True)
class Wanted:
    cluster: str | None = None
    queue: str | None = None
    causes: Sequence[Cause] = ()
    outcomes: Sequence[Outcome] = ()

    def matches(self, fleet: str | None, queues: Sequence[str], cause: Cause) -> bool:
        return (
            (self.cluster is None or fnmatchcase(fleet or "", self.cluster))
            and (self.queue is None or any(fnmatchcase(queue, self.queue) for queue in queues))
            and (not self.causes or cause in self.causes)
            and (not self.outcomes or cause.outcome in self.outcomes)
        )

    @property
    def only_troubles(self) -> bool:
        """Whether the short listing is enough, which spares reading every scale-down."""
        outcomes = {*(self.outcomes or (cause.outcome for cause in self.causes))}
        return bool(outcomes) and outcomes <= TROUBLED


def listed_cases(
    store: Store, wanted: Wanted, since: float, until: float, last: int | None = None
) -> Iterator[Summary]:
    """The wanted cases, in the order of their latest revisions, oldest first."""
    found = (troubles if wanted.only_troubles else summaries)(store, since, until, newest_first=last is not None)
    kept = (each for each in found if wanted.matches(each.cluster_name, [each.queue] if each.queue else [], each.cause))
    return kept if last is None else reversed(list(islice(kept, last)))


def listed_incidents(
    store: Store, wanted: Wanted, since: float, until: float, last: int | None = None
) -> Iterator[Incident]:
    """The wanted incidents that were going on between the times, oldest first."""
    found = {each.id: each for each in incidents(store, since)}.values()
    taken = [
        each
        for each in sorted(found, key=lambda each: (each.first_seen, each.id))
        if each.revision and each.first_seen <= until and wanted.matches(each.fleet, each.queues, each.cause)
    ]
    return iter(taken if last is None else taken[-last:])


@dataclass(frozen=True)
class ListRequest:
    wanted: Wanted
    since: float
    until: float
    last: int | None
    follow: bool
    form: str


def print_cases(context: Context, request: ListRequest) -> None:
    past, coming = _listed(context, request, listed_cases)
    if request.form == "json":
        write_json_lines(map(render.case_json, cases_behind(context.store, past)))
        for summary in coming:
            write_json_lines(map(render.case_json, cases_behind(context.store, [summary])), flush=True)
    elif request.form == "csv":
        render.write_csv(render.CASE_COLUMNS, map(render.case_row, chain(past, coming)))
    elif not render.write_table(render.CASE_TABLE, map(render.case_row, past), map(render.case_row, coming)):
        warn("no verdict matches; try a longer --since")


def print_incidents(context: Context, request: ListRequest) -> None:
    past, coming = _listed(context, request, listed_incidents)
    if request.form == "json":
        write_json_lines(map(render.incident_json, chain(past, coming)), flush=True)
    elif request.form == "csv":
        render.write_csv(render.INCIDENT_COLUMNS, map(render.incident_row, chain(past, coming)))
    elif not render.write_table(
        render.INCIDENT_TABLE, map(render.incident_row, past), map(render.incident_row, coming)
    ):
        warn("no incident matches; try a longer --since")


def _listed(
    context: Context, request: ListRequest, read: Callable[..., Iterator[T]]
) -> tuple[Iterator[T], Iterator[T]]:
    """What is there already, and what comes afterwards, which never ends."""
    between = partial(read, context.store, request.wanted)
    # Read before the past is, so that a row which the listing shows late is repeated rather than missed.
    seen = set(map(_revision, between(request.until - LISTING_LAG, request.until))) if request.follow else set()

    def coming(seen: set[tuple[str, int]], since: float) -> Iterator[T]:
        while request.follow:
            sys.stdout.flush()
            context.ports.runtime.sleep(POLL)
            until = context.now()
            found = list(between(since - LISTING_LAG, until))
            yield from (each for each in found if _revision(each) not in seen)
            seen, since = set(map(_revision, found)), until

    return between(request.since, request.until, request.last), coming(seen, request.until)


def _revision(listed: Summary | Incident) -> tuple[str, int]:
    return (listed.case_id if isinstance(listed, Summary) else listed.id), listed.revision
