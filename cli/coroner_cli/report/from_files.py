"""A report's contents, from the diagnoses of files."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from msgspec.structs import replace

from coroner.incidents.groups import opened_by, with_examples, with_totals
from coroner.incidents.keys import group
from coroner.incidents.totals import totals_of
from coroner.incidents.traits import in_common
from coroner.model.cases import Case, summarize
from coroner.model.events import DetailType
from coroner_cli.files.diagnoses import Diagnosis
from coroner_cli.files.streams import printable
from coroner_cli.report.contents import NO_TIME, Contents, Entry, Excerpt, ExcerptLine, Listed, most_serious_first
from coroner_cli.report.excerpts import add_text

CONTEXT = 100
"""Lines either side of the evidence. A log, unlike a console, may be of any length."""

_NAMED_PATHS = 3


def gather(diagnoses: Sequence[Diagnosis], refused: Sequence[str], now: float) -> Contents:
    # Two exports of one cluster overlap, and a death that is in both is still one death.
    distinct = {_identity(each): each for each in reversed(diagnoses)}
    lines = {
        Entry(_case_of(each), each.path, baseline=each.baseline): each.lines for each in reversed(distinct.values())
    }
    entries = sorted(lines, key=most_serious_first)

    def text_of(entry: Entry) -> list[Excerpt]:
        fetch = lines[entry]
        return [
            Excerpt(origin, [ExcerptLine(item.line, item.text) for item in items])
            for origin, items in groupby(fetch() if fetch else (), key=lambda item: item.origin)
        ]

    add_text([entry for entry in entries if lines[entry]], lambda batch: map(text_of, batch))
    return Contents(
        source=_named(sorted({each.path for each in diagnoses})),
        made_at=now,
        entries=entries,
        incidents=sorted(_incidents(entries), key=lambda listed: -listed.incident.node_count),
        warnings=[f"Could not be read, and left out: {_named([*map(printable, refused)])}."] if refused else [],
    )


def _identity(diagnosis: Diagnosis) -> object:
    return diagnosis.verdict.case_id, diagnosis.verdict.nodes, diagnosis.case and diagnosis.case.cluster_name


def _case_of(diagnosis: Diagnosis) -> Case:
    return diagnosis.case or Case(
        subject=diagnosis.path, detail_type=DetailType.INSTANCE_DIAGNOSED, at=NO_TIME, verdict=diagnosis.verdict
    )


def _incidents(entries: Sequence[Entry]) -> Iterator[Listed]:
    # Case ids are unique only within one PATH, so each summary goes by its entry's position.
    summaries = [replace(summarize(entry.case, NO_TIME), case_id=str(place)) for place, entry in enumerate(entries)]
    for key, grouped in group(summaries).items():
        members = [entries[int(summary.case_id)] for summary in grouped]
        totals = totals_of(grouped)
        verdicts = [entries[int(each.case_id)].case.verdict for each in totals.sample]
        incident = replace(
            with_examples(with_totals(opened_by(grouped, key.tag), totals), verdicts, totals),
            first_seen=min((each.at for each in grouped if each.at > 0), default=NO_TIME),
            in_common=tuple(in_common([each.instance for each in grouped if each.instance], [])),
        )
        yield Listed(incident, members)


def _named(paths: Sequence[str]) -> str:
    names = ["standard input" if path == "-" else path for path in paths[:_NAMED_PATHS]]
    more = len(paths) - len(names)
    return ", ".join(names) + (f" and {more:,} more" if more else "")
