"""Examines one instance: publishes what its lives now show, and says what to read next."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import msgspec

from coroner.cases.alarms import steady_at
from coroner.cases.lives import Life, lives_of
from coroner.cases.reads import Step
from coroner.cases.schedule import next_step
from coroner.diagnosis.judge import judge, logs_due
from coroner.model.base import DAY
from coroner.model.cases import Case
from coroner.model.causes import Outcome
from coroner.model.instance_facts import Source
from coroner.model.node_facts import Sign
from coroner.model.settings import Settings
from coroner.model.subjects import Subject
from coroner.ports import Unavailable
from coroner.storage.status import sweeps
from coroner.storage.tickets import Ticket
from coroner.workflows.announce import announce
from coroner.workflows.context import Context
from coroner.workflows.snapshots import facts_in


@dataclass
class Plan:
    """What is left to do for a subject."""

    reads: list[tuple[Step, Life]] = field(default_factory=list)
    looks: list[float] = field(default_factory=list)
    """Times at which a verdict may change with no new fact."""

    def read_due(self, now: float) -> tuple[Step, Life] | None:
        return next((read for read in self.reads if read[0].due <= now), None)

    def ticket(self) -> Ticket:
        tickets = [Ticket(due=step.due, urgent=step.urgent) for step, _ in self.reads]
        tickets += [Ticket(due=due, urgent=True) for due in self.looks]
        return min(tickets, key=lambda ticket: ticket.due or 0, default=Ticket())


def examine_instance(context: Context, instance_id: str) -> Plan:
    plan = Plan()

    def conclude(stored: Mapping[str, Case]) -> list[Case]:
        nonlocal plan
        lives = lives_of(instance_id, context.facts.lookup)
        plan, cases = _assess(context, lives, stored)
        if (cases or plan.read_due(context.now())) and not any(life.snapshot for life in lives):
            watched = _watched_after_all(context, lives[-1])
            plan, cases = _assess(context, lives_of(instance_id, context.facts.lookup) if watched else [], stored)
        return cases

    announce(context, Subject.INSTANCE.of(instance_id), conclude)
    return plan


def _assess(context: Context, lives: list[Life], stored: Mapping[str, Case]) -> tuple[Plan, list[Case]]:
    now, settings = context.now(), context.settings
    plan, cases = Plan(), []
    # Past this, some of a life's rows may have expired, and it would be judged on the rest.
    horizon = now - settings.retention_days * DAY / 2
    recent = [life for life in lives if life.died_at is None or life.died_at > horizon]
    for life in recent:
        previous = _previous(life, stored)
        bucket = context.ports.objects.bucket
        case = judge(life, context.catalogue, settings, now, previous=previous, bucket=bucket)
        if case and previous:  # a case id never changes once written
            verdict = msgspec.structs.replace(case.verdict, case_id=previous.verdict.case_id)
            case = msgspec.structs.replace(case, verdict=verdict)
        if case:
            cases.append(case)
        if (step := next_step(life, settings, now)) and (step := _still_needed(step, life, case)):
            plan.reads.append((step, life))
        if not (step or (case and case.verdict.final)) and (due := logs_due(life, settings)) and due > now:
            plan.looks.append(due)
        plan.looks += [
            due for due in (_reason_due(life, settings), steady_at(life, settings.waits)) if due and due > now
        ]
    return plan, cases


def _reason_due(life: Life, settings: Settings) -> float | None:
    """The line that says why the head node terminated it names no instance, so its arrival wakes nobody."""
    node = life.node
    if life.died_at and node and node.signs(Sign.TERMINATED) and not node.termination:
        return life.died_at + 4 * settings.waits.log_lag
    return None


def _previous(life: Life, stored: Mapping[str, Case]) -> Case | None:
    """The life's stored case, which may date from before its launch time was known."""
    if life.case_id in stored:
        return stored[life.case_id]
    early = stored.get(life.instance_id)
    return early if early and (life.launched_at or 0) <= early.at < (life.restarted_at or float("inf")) else None


def _still_needed(step: Step, life: Life, case: Case | None) -> Step | None:
    if case is None or not case.verdict.final:
        return step
    # An interrupted instance's console is read once, for the record. One that never booted has none.
    for_the_record = case.verdict.outcome == Outcome.INTERRUPTED
    if for_the_record and not life.reads_of(Source.POSTED, since=life.died_at or 0):
        return step
    return None


def _watched_after_all(context: Context, life: Life) -> bool:
    """For an instance that only the logs have named: it may have been running since before the install."""
    if context.settings.watch and life.node and life.node.bound_at and life.node.bound_at > _installed_at(context):
        return False  # its launch was heard, and it was passed over
    try:
        snapshots = context.ports.ec2.describe([life.instance_id])
    except Unavailable:
        if context.settings.watch:
            raise
        return True
    if not snapshots:
        return not context.settings.watch
    if not context.settings.watches(snapshots[0].tags):
        return False
    context.facts.file(facts_in(context, snapshots[0]))
    return True


def _installed_at(context: Context) -> float:
    swept = sweeps(context.store)
    return swept.installed_at if swept else context.now()
