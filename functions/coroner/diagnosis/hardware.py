"""Tells a node's own hardware faults from what its applications provoke."""

from collections.abc import Sequence
from itertools import groupby

from msgspec.structs import replace

from coroner.diagnosis.reading import failure_in
from coroner.logscan.catalogue import Catalogue
from coroner.logscan.expressions import message_of
from coroner.model.causes import HARDWARE
from coroner.model.facts import Fact, only
from coroner.model.findings import Finding
from coroner.model.instance_facts import BURST_LINES, HardwareLine
from coroner.model.notes import note_of
from coroner.model.series import folded, minute_of
from coroner.text.clean import clean

_BURST = 60


def without_harmless_lines(facts: Sequence[Fact], catalogue: Catalogue) -> list[Fact]:
    """The facts, with only those hardware lines that show a fault, each marked with the rule that says so."""
    rules: dict[bytes, str | None] = {}
    faults: dict[tuple[str, str | None], list[HardwareLine]] = {}
    for line in only(HardwareLine, facts):
        each = replace(line, evidence=replace(line.evidence, text=clean(line.evidence.text)))
        if (message := message_of(each.evidence.text.encode())) not in rules:
            rules[message] = _rule_for([each], catalogue)
        faults.setdefault((each.instance_id, rules[message]), []).append(replace(each, rule=rules[message]))
    kept = [fact for fact in facts if not isinstance(fact, HardwareLine)]
    for (_, rule), lines in faults.items():
        if rule:
            minutes = groupby(sorted(lines, key=lambda line: line.at), key=lambda line: minute_of(line.at))
            kept += [fact for _, repeats in minutes for fact in folded(list(repeats))]
        else:
            kept += _flood(lines, catalogue)
    return kept


def _flood(lines: Sequence[HardwareLine], catalogue: Catalogue) -> list[HardwareLine]:
    """Corrected errors count only in numbers, and close together."""
    bursts: list[list[HardwareLine]] = []
    for line in sorted(lines, key=lambda line: line.at):
        if not bursts or line.at > bursts[-1][0].at + _BURST or len(bursts[-1]) == BURST_LINES:
            bursts.append([])
        bursts[-1].append(line)
    for burst in bursts:
        if len(burst) > 1 and (rule := _rule_for(burst, catalogue)):
            return [replace(each, rule=rule, in_burst=True) for each in burst]
    return []


def without_withdrawn_faults(facts: Sequence[Fact], catalogue: Catalogue) -> list[Fact]:
    """The facts, less the stored hardware lines that no longer show a fault."""
    withdrawn = {rule for rule, lines in by_rule(only(HardwareLine, facts)).items() if not _rule_for(lines, catalogue)}
    return [fact for fact in facts if not (isinstance(fact, HardwareLine) and fact.rule in withdrawn)]


def by_rule(lines: Sequence[HardwareLine]) -> dict[str | None, list[HardwareLine]]:
    found: dict[str | None, list[HardwareLine]] = {}
    for line in lines:
        found.setdefault(line.rule, []).append(line)
    return found


def faults_in(hardware_lines: Sequence[HardwareLine], catalogue: Catalogue) -> list[Finding]:
    """One finding for each kind of fault, so that a mild one cannot hide a worse."""
    findings = filter(None, (finding_in(lines, catalogue) for lines in by_rule(hardware_lines).values()))
    return [replace(each, evidence=tuple(replace(line, line=None) for line in each.evidence)) for each in findings]


def _rule_for(hardware_lines: Sequence[HardwareLine], catalogue: Catalogue) -> str | None:
    finding = finding_in(hardware_lines, catalogue)
    return finding.rule if finding and finding.cause in HARDWARE else None


def finding_in(hardware_lines: Sequence[HardwareLine], catalogue: Catalogue) -> Finding | None:
    """The fault that the lines show. Hidden lines were judged with their neighbours, and each notes the finding."""
    hidden = next((line.evidence.text for line in hardware_lines if note_of(line.evidence.text)), None)
    text = hidden or "".join(f"{line.evidence.text}\n" for line in hardware_lines)
    return failure_in(text, catalogue, origin=hardware_lines[0].evidence.origin)
