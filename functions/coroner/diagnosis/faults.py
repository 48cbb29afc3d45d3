"""When a running node was faulty, and which jobs failed on it then. Its later death or recovery changes neither."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import inf

from msgspec.structs import replace

from coroner.cases.lives import Life
from coroner.cases.reads import well_at
from coroner.diagnosis.choose import pick_root
from coroner.diagnosis.hardware import by_rule, finding_in
from coroner.logscan.catalogue import Catalogue
from coroner.logscan.rule import Rule
from coroner.model.cases import Fault
from coroner.model.causes import SICKNESSES, Action, Cause, Confidence
from coroner.model.facts import only
from coroner.model.findings import Finding
from coroner.model.instance_facts import HardwareLine
from coroner.model.lifecycle import Rebooted

_CLOCK_SLACK = 15
_UNNOTICED = 900  # by a check, which runs only now and then
_JOB_DIES_WITHIN = 120  # of an error that the hardware contained
_MOST_FAULTS = 20
_MOST_JOBS = 500


def faults_of(life: Life, finding: Finding, catalogue: Catalogue, earlier: Sequence[Fault]) -> tuple[Fault, ...]:
    """The life's faults, oldest first. `earlier` are those that were published, whose facts may go unread by now."""
    faults = {each.since: each for each in _logged(life, catalogue)}
    if not any(each.until is None for each in faults.values()):
        faults |= {each.since: each for each in _of_verdict(life, finding, catalogue)}
    for old in earlier:
        if new := faults.get(old.since):
            faults[old.since] = replace(
                new, until=min(filter(None, (old.until, new.until)), default=None), jobs=old.jobs
            )
        elif until := old.until or (well_at(life) if well_at(life) > old.since else None):
            faults[old.since] = replace(old, until=until)
    kept = sorted(faults.values(), key=lambda each: each.since)[-_MOST_FAULTS:]
    return (*kept[:-2], *(_with_jobs(each, life) for each in kept[-2:]))


def _logged(life: Life, catalogue: Catalogue) -> Iterator[Fault]:
    """From its hardware lines. A reboot clears them."""
    lines = [line for line in only(HardwareLine, life.facts) if _fails_jobs(catalogue.rules.get(line.rule or ""))]
    reboots = sorted({each.at for each in life.events(Rebooted)})
    for begin, end in pairwise([-inf, *reboots, inf]) if lines else ():
        kinds = by_rule([line for line in lines if begin < line.at <= end]).values()
        found = {finding: its for its in kinds if (finding := finding_in(its, catalogue))}
        lasting = {each: its[0].at for each, its in found.items() if each.action == Action.REPLACE_NODE}
        since = min(lasting.values(), default=inf)
        if root := pick_root(list(lasting), catalogue):
            yield _fault(root, since, _CLOCK_SLACK, None if end == inf else end)
        for each, its in found.items():
            for at in {its[0].at, its[-1].at} if each not in lasting else ():
                if at < since:
                    yield _fault(each, at, _CLOCK_SLACK, at + _JOB_DIES_WITHIN)


def _fails_jobs(rule: Rule | None) -> bool:
    """Of the host's errors, those that it corrected or only mentioned do not."""
    return rule is not None and (rule.cause != Cause.HARDWARE_ERROR or rule.confidence == Confidence.HIGH)


def _of_verdict(life: Life, finding: Finding, catalogue: Catalogue) -> Iterator[Fault]:
    """From the first check that it failed; or from its death, if only its console showed the fault."""
    rule = catalogue.rules.get(finding.rule or "")
    if finding.cause not in SICKNESSES or life.awaited or not _fails_jobs(rule):
        return
    alarms = [event.at for event in life.unhealthy if event.rule]
    alarms += [life.impairment.at] if life.impairment and not life.impairment.is_only_slow else []
    if since := min(alarms, default=None if life.hardware_lines or life.impairment else life.died_at):
        yield _fault(finding, since, _UNNOTICED, None)


def _fault(finding: Finding, since: float, lead: float, until: float | None) -> Fault:
    return Fault(
        cause=finding.cause, action=finding.action, message=finding.message, since=since, lead=lead, until=until
    )


def _with_jobs(fault: Fault, life: Life) -> Fault:
    if life.node.jobs_failed is None:
        return fault
    failed = life.node.jobs_failed(fault.since - _CLOCK_SLACK, fault.until or life.died_at)
    known = {(job.id, job.attempt): job for job in (*fault.jobs, *failed)}
    return replace(fault, jobs=tuple(known.values())[-_MOST_JOBS:])
