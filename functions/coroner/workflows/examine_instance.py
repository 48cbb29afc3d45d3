"""Examines one instance: publishes what its lives now show, and says what to read next."""

from collections.abc import Mapping

from coroner.cases.lives import Life, case_id_of
from coroner.diagnosis.conclude import conclude
from coroner.diagnosis.setup import Conclusion
from coroner.model.base import DAY
from coroner.model.cases import Case
from coroner.model.subjects import Subject
from coroner.ports import Unavailable
from coroner.storage.status import sweeps
from coroner.storage.windows import Window, window_row
from coroner.workflows.announce import announce
from coroner.workflows.context import Context
from coroner.workflows.snapshots import facts_in
from coroner.workflows.windows import move_on


def examine_instance(context: Context, instance_id: str) -> Conclusion:
    subject = Subject.INSTANCE.of(instance_id)
    window = window_row(context.store, subject)
    start = window.value.settled

    def afresh(stored: Mapping[str, Case]) -> Conclusion:
        now = context.now()
        # Past this, some of a life's rows may have expired, and it would be judged on the rest.
        since = now - context.settings.retention_days * DAY / 2
        return conclude(subject, context.facts.lookup, context.setup, now, stored=stored, since=since, start=start)

    def if_watched(stored: Mapping[str, Case]) -> Conclusion:
        found = afresh(stored)
        if (found.cases or found.read_due(context.now())) and not any(
            life.snapshot or life.node.outside_ec2 for life in found.lives
        ):
            return afresh(stored) if _watched_after_all(context, found.lives[-1]) else Conclusion()
        return found

    conclusion = announce(context, subject, if_watched, window.value.first_id)
    if (settled := conclusion.settled) > start:
        later = [case.verdict.case_id for case in conclusion.cases if case.at > settled]
        move_on(context, window, Window(first_id=min([case_id_of(instance_id, settled), *later]), settled=settled))
    return conclusion


def _watched_after_all(context: Context, life: Life) -> bool:
    """For an instance that only the logs have named: it may have been running since before the install."""
    if context.settings.watch and life.launch and life.launch.at > _installed_at(context):
        return False  # its launch was heard, and it was passed over
    try:
        snapshots = context.ports.ec2.describe([life.instance_id])
    except Unavailable:
        if context.settings.watch or life.node.in_doubt:
            raise
        return True
    if not snapshots:
        return not (context.settings.watch or life.node.in_doubt)
    if not context.settings.watches(snapshots[0].tags):
        return False
    context.facts.file(facts_in(context, snapshots[0]))
    return True


def _installed_at(context: Context) -> float:
    swept = sweeps(context.store)
    return swept.installed_at if swept else context.now()
