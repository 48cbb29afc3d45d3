"""Hides more in a deployment's cases: what `--redact` matches in their lines, also where a message quotes a part."""

import dataclasses

from msgspec.structs import replace

from coroner.diagnosis.hidden import shown
from coroner.logscan.catalogue import Catalogue
from coroner.text.hiding import Hiding
from coroner.text.redact import Redactor
from coroner_cli.report.contents import Contents, Entry, Excerpt, Listed


def hidden_further(contents: Contents, redactor: Redactor, catalogue: Catalogue) -> Contents:
    """The contents, whose entries are changed in place."""
    incidents = [_incident(listed, redactor) for listed in contents.incidents]
    for entry in contents.entries:
        hide = Hiding(redactor)
        _learn(hide, entry)
        entry.case = replace(entry.case, verdict=shown(entry.case.verdict, hide, catalogue))
        entry.text = [
            Excerpt(origin, [replace(line, text=hide(line.text)) for line in lines]) for origin, lines in entry.text
        ]
    return dataclasses.replace(contents, incidents=incidents)


def _incident(listed: Listed, redactor: Redactor) -> Listed:
    incident, hide = listed.incident, Hiding(redactor)
    for line in incident.evidence:
        hide.learn(line.text)
    for entry in listed.members:
        verdict = entry.case.verdict  # only the cases whose words it has
        if verdict.evidence[:1] == incident.evidence[:1] or any(
            verdict.message == each.message for each in incident.variants
        ):
            _learn(hide, entry)
    evidence = tuple(replace(line, text=hide(line.text)) for line in incident.evidence)
    variants = tuple(replace(each, message=hide(each.message)) for each in incident.variants)
    hidden = replace(
        incident, message=hide(incident.message), remedy=hide(incident.remedy), evidence=evidence, variants=variants
    )
    return Listed(hidden, listed.members)


def _learn(hide: Hiding, entry: Entry) -> None:
    for excerpt in entry.text:
        hide.learn("\n".join(line.text for line in excerpt.lines))
    for line in entry.case.verdict.evidence:
        hide.learn(line.text)
