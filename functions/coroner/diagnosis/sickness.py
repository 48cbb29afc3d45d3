"""What is wrong with a node while it runs. The same findings are evidence at its death."""

from collections.abc import Mapping

from msgspec.structs import replace

from coroner.cases.lives import Life
from coroner.cases.reads import console_open, findings_in, is_specific, only_logs_can_tell, probes, stopped_on
from coroner.cases.stalls import Stall, late_at, late_errors, overdue_stall, sure_errors, unwatchable
from coroner.cases.suspicion import alarmed_at
from coroner.diagnosis.choose import is_unrecoverable, pick_root
from coroner.diagnosis.hardware import faults_in
from coroner.diagnosis.reading import failure_in
from coroner.logscan.catalogue import Catalogue
from coroner.logscan.expressions import message_of, text_of
from coroner.logscan.rule import Rank
from coroner.model.causes import Cause
from coroner.model.findings import Evidence, Finding
from coroner.model.instance_facts import Source
from coroner.model.lifecycle import NotJoined, Unhealthy
from coroner.model.notes import note_of, plain
from coroner.model.pools import Pace
from coroner.model.settings import Settings, Waits


def sickness(life: Life, catalogue: Catalogue, settings: Settings, *, waiting: bool) -> Finding | None:
    findings = reported_faults(life, catalogue)
    if (alarm := alarmed_at(life)) is not None:
        since = [read for read in life.reads if read.at >= alarm]
        looked = any(not read.refusal for read in since)
        can_look = console_open(life, settings) or (only_logs_can_tell(life) and not since)
        if waiting and can_look and not looked and not _is_hardware_alarm(life, alarm):
            return None  # the console may name the cause, and one event is better than two
        findings += stopped_on(life, since) if life.awaited else filter(is_specific, findings_in(life, since))
    if life.awaited:
        findings += _in_bootstrap(life, catalogue, settings, waiting)
    elif life.identity.role:
        findings += findings_in(life, life.reads_of(Source.STREAMS))
    return pick_root(findings, catalogue)


def _is_hardware_alarm(life: Life, alarm: float) -> bool:
    return any(line.at == alarm for line in life.hardware_lines)


def _in_bootstrap(life: Life, catalogue: Catalogue, settings: Settings, waiting: bool) -> list[Finding]:
    waits = settings.waits
    errors = late_errors(life, waits)
    looked = probes(life) or not (waiting and console_open(life, settings))
    if (has_booted(life) or (looked and unwatchable(life))) and (absent := not_joined(life, catalogue, waits)):
        # It has gone as far as it will, so an error that other work followed counts too.
        return list(filter(is_specific, findings_in(life, probes(life)[-1:]))) or [absent]
    if not is_left_out(life) and (stall := overdue_stall(life, waits)):
        return [*errors, stuck(stall, life, catalogue)]
    # An error in a bootstrap that is still moving may yet be recovered from.
    sure = sure_errors(life, waits) if unwatchable(life) or not waiting else []
    return [error for error in errors if error in sure or is_unrecoverable(error, catalogue)]


def has_booted(life: Life) -> bool:
    return any(read.reading.booted for read in life.reads if read.reading)


def is_left_out(life: Life) -> bool:
    """Whether its boot ended and its platform lacks it, so that a still console is no stall."""
    return bool(life.events(NotJoined)) and has_booted(life)


def not_joined(life: Life, catalogue: Catalogue, waits: Waits) -> Finding | None:
    """That its platform did not have it when it was late. Anything that says why is better."""
    late = [each for each in life.events(NotJoined) if each.at >= late_at(life, waits)]
    if not late or any(each.rule for each in life.unhealthy):
        return None
    return catalogue.finding("life-not-joined", list(dict.fromkeys(line for each in late for line in each.evidence)))


def reported_faults(life: Life, catalogue: Catalogue) -> list[Finding]:
    """What status checks, its platforms and its own syslog said was wrong."""
    firsts = {event.rule: event for event in reversed(life.unhealthy) if event.rule}
    findings = [_reported(rule, event, catalogue) for rule, event in firsts.items()]
    if life.impairment:
        checks = " and ".join(life.impairment.failing)
        evidence = Evidence(origin="DescribeInstanceStatus", text=f"impaired: {checks}")
        if life.impairment.is_only_slow:
            findings.append(catalogue.finding("life-slowed", [evidence], advice=life.impairment.remediation))
        else:
            findings.append(catalogue.finding("life-impaired", [evidence], checks=checks))
    return findings + faults_in(life.hardware_lines, catalogue)


def _reported(rule: str, event: Unhealthy, catalogue: Catalogue) -> Finding:
    """The platform's own finding, or the one in the failed step's output if that names another cause."""
    own = catalogue.finding(rule, event.evidence, **event.particulars)
    inner = (
        failure_in(event.output, catalogue, origin=event.evidence[0].origin)
        if event.output and event.evidence
        else None
    )
    if inner is None:
        return own
    evidence = tuple(replace(line, line=event.evidence[0].line) for line in inner.evidence)
    if catalogue.rules[inner.rule or ""].rank == Rank.GENERIC and inner.cause in (own.cause, Cause.UNKNOWN):
        return replace(own, message=inner.message, evidence=evidence, fingerprint=inner.fingerprint)
    return replace(inner, evidence=evidence)


def stuck(stall: Stall, life: Life, catalogue: Catalogue) -> Finding:
    minutes = str(max(1, int((stall.seen_at - stall.since) / 60)))
    evidence = [each for each in (stall.step, stall.output) if each]
    evidence = evidence or [Evidence(origin="console", text=f"no new output for {minutes} min")]
    named = step_particulars(stall.step, life.node.step_names, catalogue) if stall.step else {}
    is_mount = named.keys() - {"action", "step"}
    rule = "life-stuck-mounting" if is_mount else "life-stuck" if stall.pace or life.died_at else "life-silent"
    particulars, output = {**named, "minutes": minutes}, _said(stall.output) if stall.output else None
    # Nodes that hang in one step belong in one incident, whatever each printed last.
    fingerprint = catalogue.finding(rule, evidence, **particulars).fingerprint
    finding = catalogue.finding(rule, evidence, **particulars, output=output, usual=_usual(stall.pace))
    return replace(finding, fingerprint=fingerprint)


def _usual(pace: Pace | None) -> str | None:
    if pace is None:
        return None
    what, seconds = ("pass that step", pace.step) if pace.step else ("join", pace.bootstrap)
    return f"{what} in about {max(1, round(seconds / 60))} min"


def step_particulars(line: Evidence, step_names: Mapping[str, str], catalogue: Catalogue) -> dict[str, str]:
    """What a verdict says of the step in which a node is stuck: what it mounts, or which of its platform's it is."""
    if note := note_of(line.text):
        return note.particulars
    step = _said(line)
    action = next((name for call, name in step_names.items() if call in step), None)
    named = {"action": action, "step": f"the {action} script"} if action else {"step": step}
    return catalogue.particulars("life-stuck-mounting", step) | named


def _said(line: Evidence) -> str:
    """Without the time and the spinner, which differ from node to node."""
    return text_of(message_of(plain(line.text).encode()))
