"""Reads one log: cleaned, redacted text in, what it shows out."""

from collections.abc import Iterable

from msgspec.structs import replace

from coroner.diagnosis.excerpts import guess_from
from coroner.diagnosis.judgement import Judgement
from coroner.diagnosis.telling import Telling
from coroner.logscan.catalogue import Catalogue
from coroner.logscan.expressions import text_of
from coroner.logscan.lines import MAX_EVIDENCE, evidence_of, split
from coroner.logscan.progress import last_output, progress_of
from coroner.logscan.rule import Milestone
from coroner.logscan.sightings import Scan
from coroner.logscan.steps import step_of
from coroner.model.baselines import Baseline
from coroner.model.findings import Finding, Reading
from coroner.model.notes import mark_of, note_of


def read_log(
    blocks: str | Iterable[str],
    catalogue: Catalogue,
    *,
    origin: str,
    baseline: Baseline | None = None,
    explain: bool = False,
) -> Reading:
    return reading_of(Judgement(Scan(catalogue.matcher, blocks), catalogue, origin, baseline), explain=explain)


def reading_of(judged: Judgement, *, explain: bool) -> Reading:
    scan, origin, boot = judged.scan, judged.origin, judged.scan.last_boot
    finding, lines = judged.finding(), scan.lines_before(scan.length)
    step = step_of(lines)
    output = last_output(lines, step)
    told = Telling() if finding else judged.last_words
    sighted = [each.lines[-1] for each in (*judged.discounts, *boot.all_sightings())]
    success = judged.success()
    return Reading(
        finding=finding,
        others=tuple(judged.others()) if finding else (),
        guess=guess_from(judged, finding),
        passed=judged.passed(judged.chain),
        gave_up=any(each.rule.fatal for each in judged.suspects),
        last_failure=text_of(max(sighted)[1][:MAX_EVIDENCE]) if finding else None,
        lines=scan.line_count,
        ended=scan.halted,
        booted=bool(boot.reached(Milestone.BOOTSTRAPPED)),
        shut_down=bool(boot.reached(Milestone.SHUTDOWN)),
        success=evidence_of(success, origin) if success else None,
        survived=None if finding else judged.survived(),
        step=evidence_of(step, origin) if step else None,
        output=evidence_of(output, origin) if output else None,
        progress=progress_of(lines),
        suspicious=tuple(evidence_of(line, origin) for line in told.lines),
        departure=told.departure,
        baseline=judged.baseline.used if judged.baseline else None,
        sighted=judged.sighted() if explain else (),
        rule_set=judged.catalogue.hash,
    )


def failure_in(text: str, catalogue: Catalogue, *, origin: str) -> Finding | None:
    """The finding of `read_log`, without the work for the rest of a reading. A hidden text gives that of its note."""
    if note_of(text):
        found = noted_finding(text, catalogue)
        return found and replace(found, evidence=tuple(replace(line, origin=origin) for line in found.evidence))
    return Judgement(Scan(catalogue.matcher, text), catalogue, origin).finding()


def noted_finding(text: str, catalogue: Catalogue) -> Finding | None:
    """What was found in a text before it was hidden, if today's rules stand by it."""
    note = note_of(text)
    return note.finding if note and note.finding and catalogue.stands_by(note.finding) else None


def read_since(text: str, line: str, catalogue: Catalogue, *, origin: str, baseline: Baseline | None) -> Reading:
    """The reading of a log in which only what comes after that line can be its failure."""
    reading = read_log(text, catalogue, origin=origin, baseline=baseline)
    if note_of(line):
        mark, quoted = mark_of(line), (text_of(each[:MAX_EVIDENCE]) for _, each in split(text, 1)[0])
        line = next((each for each in quoted if mark_of(each) == mark), line)
    before, found, after = text.partition(line)
    if not (reading.finding and found):
        return reading
    rest = read_log(
        "\n" * (before.count("\n") + 1) + after.partition("\n")[2], catalogue, origin=origin, baseline=baseline
    )
    return replace(
        reading,
        finding=rest.finding,
        others=rest.others,
        guess=None,
        passed=rest.passed,
        last_failure=rest.last_failure,
    )
