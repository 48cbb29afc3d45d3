"""Applies a user's patterns to findings, readings and cases, which are concluded without them."""

from collections.abc import Callable
from typing import Any, TypeVar

from msgspec.structs import replace

from coroner.cases.lives import Life
from coroner.diagnosis.setup import Setup
from coroner.diagnosis.sickness import step_particulars
from coroner.logscan.catalogue import Catalogue
from coroner.logscan.templates import note_for
from coroner.model.cases import Case
from coroner.model.findings import Evidence, Finding, Reading
from coroner.model.instance_facts import Read
from coroner.model.notes import noted, plain
from coroner.model.verdicts import Verdict
from coroner.text.hiding import Hiding, words_in
from coroner.text.redact import Redactor, Texts

Worded = TypeVar("Worded", Finding, Verdict)


def shown(worded: Worded, hide: Hiding, catalogue: Catalogue) -> Worded:
    """The finding or verdict with its words and evidence hidden."""
    return _with_words(worded, hide, catalogue, lambda text: hide(plain(text)))


def shown_case(case: Case, redactor: Redactor, setup: Setup) -> Case:
    """A case that was concluded on stored facts, fit to store and send."""
    verdict = case.verdict
    if redactor.has_patterns:
        hide = Hiding(redactor)
        faults = case.faults and tuple(replace(each, message=hide(each.message)) for each in case.faults)
        return replace(case, verdict=shown(verdict, hide, setup.catalogue), faults=faults)
    evidence = tuple(replace(line, text=plain(line.text)) for line in verdict.evidence)  # from when it had some
    return replace(case, verdict=replace(verdict, evidence=evidence))


def stored_text(text: str, hide: Hiding, **concluded: Any) -> str:
    """The text hidden, with a note of what later steps need of it. If nothing in it is hidden, the text itself."""
    hidden = hide(text)
    return text if hidden == text else noted(hidden, replace(note_for(text), **concluded))


def stored_finding(finding: Finding, hide: Hiding, catalogue: Catalogue) -> Finding:
    return _with_words(finding, hide, catalogue, lambda text: stored_text(text, hide))


def stored_read(read: Read, texts: Texts, redactor: Redactor, catalogue: Catalogue, life: Life | None) -> Read:
    """The read of the texts, with all that it took from them hidden."""
    if not (redactor.has_patterns and (reading := read.reading)):
        return read
    hide = Hiding(redactor, [texts])

    def stored(value: Any) -> Any:
        if isinstance(value, Finding):
            return stored_finding(value, hide, catalogue)
        if isinstance(value, Evidence):
            return replace(value, text=stored_text(value.text, hide))
        return tuple(map(stored, value)) if isinstance(value, tuple) else value

    if step := reading.step:
        named = step_particulars(step, life.node.step_names if life else {}, catalogue)
        particulars = {name: stored_text(value, hide) for name, value in named.items()}
        step = replace(step, text=stored_text(step.text, hide, particulars=particulars))
    reading = replace(
        Reading(**{name: stored(getattr(reading, name)) for name in reading.__struct_fields__}),
        step=step,
        last_failure=reading.last_failure and stored_text(reading.last_failure, hide),
        departure=reading.departure and hide(reading.departure),
    )
    return replace(read, reading=reading)


def _with_words(worded: Worded, hide: Hiding, catalogue: Catalogue, line_as: Callable[[str], str]) -> Worded:
    rule = catalogue.rules.get(worded.rule or "")
    own = words_in(f"{rule.message} {rule.remedy}") if rule else set()
    return replace(
        worded,
        message=hide(worded.message, own),
        remedy=hide(worded.remedy, own),
        evidence=tuple(replace(line, text=line_as(line.text)) for line in worded.evidence),
    )
