"""Tells a node's own hardware faults from what its applications provoke."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from coroner.diagnosis.catalogue import Catalogue
from coroner.diagnosis.reading import read_log
from coroner.model.causes import Cause
from coroner.model.findings import Finding
from coroner.model.instance_facts import Complaint

HARDWARE = (Cause.GPU_HARDWARE, Cause.HARDWARE_ERROR)

_KEPT = 5  # of each fault: a failing device repeats itself
_TOGETHER = 40  # enough for five reports of several lines each


def hardware_faults(complaints: Iterable[Complaint], catalogue: Catalogue) -> list[Complaint]:
    """The lines worth keeping, each marked with the rule that makes it a fault."""
    faults: dict[tuple[str, str | None], list[Complaint]] = {}
    for each in complaints:
        faults.setdefault((each.instance_id, _rule_for([each], catalogue)), []).append(each)
    kept = []
    for (_, rule), lines in faults.items():
        if rule:
            kept += [replace(each, rule=rule) for each in (*lines[:_KEPT], *lines[_KEPT:][-1:])]
        elif flood := _rule_for(lines[-_TOGETHER:], catalogue):  # corrected errors count only in numbers
            kept += [replace(each, rule=flood) for each in lines[-_TOGETHER:]]
    return kept


def faults_in(complaints: Sequence[Complaint], catalogue: Catalogue) -> list[Finding]:
    """One finding for each kind of fault, so that a mild one cannot hide a worse."""
    by_rule: dict[str | None, list[Complaint]] = {}
    for each in complaints:
        by_rule.setdefault(each.rule, []).append(each)
    findings = filter(None, (_finding_in(lines, catalogue) for lines in by_rule.values()))
    return [replace(each, evidence=tuple(replace(line, line=None) for line in each.evidence)) for each in findings]


def _rule_for(complaints: Sequence[Complaint], catalogue: Catalogue) -> str | None:
    finding = _finding_in(complaints, catalogue)
    return finding.rule if finding and finding.cause in HARDWARE else None


def _finding_in(complaints: Sequence[Complaint], catalogue: Catalogue) -> Finding | None:
    text = "".join(f"{complaint.evidence.text}\n" for complaint in complaints)
    return read_log(text, catalogue, origin=complaints[0].evidence.origin).finding
