"""Writes the page. It needs nothing but itself, and its policy lets nothing else load or run."""

import base64
import hashlib
from collections import Counter
from collections.abc import Callable
from enum import Enum
from importlib.resources import files
from typing import Any, TextIO

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape
from msgspec.structs import replace

from coroner.incidents.messages import context_of, headline, story
from coroner.incidents.traits import contrast
from coroner.model.causes import ROUTINE, Outcome
from coroner.model.incidents import IncidentStatus
from coroner.model.words import counted
from coroner.platforms import registry
from coroner.text.redact import Redactor
from coroner_cli.render.terminal import safe
from coroner_cli.report import excerpts, words
from coroner_cli.report.case_data import case_data
from coroner_cli.report.chart import COLOURS, chart_of
from coroner_cli.report.contents import Contents
from coroner_cli.report.totals import added, breakdowns, total_of

MOST_INCIDENTS = 200


def write_page(contents: Contents, file: TextIO, redactor: Redactor | None = None) -> None:
    """The contents are redacted already. A redactor hides more, in all but the page's own figures and terms."""

    def shown(text: str) -> str:
        if isinstance(text, Enum):
            return text
        return safe(redactor.redact_further(text) if redactor else text)

    figures = _figures(contents)
    style, script = _asset("page.css"), _asset("page.js")
    template = _environment(shown).get_template("page.html")
    file.writelines(
        template.generate(
            **figures,
            contents=contents,
            policy=Markup(_policy(style, script)),
            style=Markup(style),
            script=Markup(script),
            data=Markup(case_data(contents, figures["chart"], shown)),
        )
    )


def _figures(contents: Contents) -> dict[str, Any]:
    entries = contents.entries
    now = contents.period[1] if contents.period else None
    totals = {entry: total_of(entry, now) for entry in entries if entry.troubled}
    by_facet = breakdowns(totals)
    causes = [row.value for row in by_facet["cause"].rows] if totals else []
    times = [entry.case.at for entry in entries if entry.dated]
    outcomes = Counter(entry.case.verdict.outcome for entry in entries)
    return {
        "span": contents.period or ((min(times), max(times)) if times else None),
        "total": added(totals.values()),
        "outcomes": outcomes,
        "undetermined": outcomes[Outcome.UNDETERMINED],
        "routine": sum(count for outcome, count in outcomes.items() if outcome in ROUTINE),
        "jobs": len({(entry.case.cluster_name, job.id) for entry in totals for job in entry.case.verdict.jobs}),
        "open_incidents": sum(listed.incident.status == IncidentStatus.OPEN for listed in contents.incidents),
        "breakdowns": by_facet,
        "colours": {cause: series for series, cause in enumerate(causes[:COLOURS])},
        "chart": chart_of([*totals], causes, contents.period),
        "undated": sum(not entry.dated for entry in totals),
        "text_left_out": sum(entry.text_left_out for entry in entries),
    }


def _environment(shown: Callable[[str], str]) -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__, "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: shown(value) if isinstance(value, str) and not isinstance(value, Markup) else value,
    )
    environment.filters |= {
        "number": _own("{:,}".format),
        "counted": _own(counted),
        "duration": _own(words.duration),
        "hours": _own(words.hours),
        "moment": _own(words.moment),
        "own": escape,
        "contrast": contrast,
        "story": story,
        "context_of": context_of,
        # A badge has the status.
        "headline": lambda incident: headline(replace(incident, status=IncidentStatus.OPEN), registry()),
    }
    environment.globals |= {
        "added": added,
        "between": _own(words.between),
        "limits": excerpts,
        "most_incidents": MOST_INCIDENTS,
        "other_colour": COLOURS,
    }
    return environment


def _own(spell: Callable[..., str]) -> Callable[..., Markup]:
    """The function, whose words no pattern hides."""
    return lambda *values: escape(spell(*values))


def _asset(name: str) -> str:
    return files(__package__).joinpath("assets", name).read_text(encoding="utf-8")


def _policy(style: str, script: str) -> str:
    return (
        f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; img-src data:; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
