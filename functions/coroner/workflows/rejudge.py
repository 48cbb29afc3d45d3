"""After a deploy that changed the rules, wakes the cases that still raise an alarm, so that they are judged again."""

from math import ceil, inf

from coroner.incidents.keys import key_of, key_of_summary
from coroner.model.incidents import IncidentStatus
from coroner.model.sequences import batched
from coroner.ports import Wake
from coroner.storage.cases import troubles
from coroner.storage.incidents import tracked_incidents
from coroner.storage.status import rule_set_row
from coroner.workflows.context import Context
from coroner.workflows.windows import reopen


def rejudge_open_cases(context: Context) -> None:
    """Wake the open cases, and the final ones of open incidents."""
    store = context.store
    row, rule_set = rule_set_row(store), context.setup.catalogue.hash
    if row.value == rule_set:
        return
    began = {key_of(each): each.after for each in tracked_incidents(store) if each.status == IncidentStatus.OPEN}
    cases = (
        (each.subject, each.at)
        for each in troubles(store, 0, context.now())
        if not each.final or each.entered > began.get(key_of_summary(each), inf)
    )
    # A deploy updates the functions one by one, and `examine` may still have the old rules.
    delay = ceil(context.settings.waits.overdue)
    for batch in batched(cases, 1000):
        reopen(context, batch)
        context.ports.queues.send([Wake(subject=subject, delay=delay) for subject in dict(batch)])
    store.advance(row.revised(rule_set), keep=True)
