"""Examines one launcher: reads its recent facts and cases, and announces the cases that changed."""

from collections.abc import Mapping

from msgspec.structs import replace

from coroner.diagnosis.conclude import conclude
from coroner.diagnosis.launches import first_id_at
from coroner.diagnosis.setup import Conclusion
from coroner.model.base import DAY
from coroner.model.cases import Case
from coroner.model.sizing import FAILURE_DAYS
from coroner.storage.windows import Window, window_row
from coroner.workflows.announce import announce
from coroner.workflows.context import Context
from coroner.workflows.windows import move_on


def examine_launches(context: Context, subject: str) -> Conclusion:
    settings, window = context.settings, window_row(context.store, subject)
    oldest = context.now() - min(FAILURE_DAYS, settings.retention_days) * DAY  # that a replay can bring
    since = max(window.value.since, oldest)
    known: dict[str, Case] = {}

    def conclude_from(stored: Mapping[str, Case]) -> Conclusion:
        known.update(stored)
        found = conclude(
            subject,
            context.facts.lookup,
            context.setup,
            context.now(),
            stored=stored,
            since=since,
            start=window.value.settled,
        )
        if settings.watch:  # a case that was published is seen to its end
            watched = {name for name, shown in found.tags.items() if any(map(context.launch_details.is_watched, shown))}
            found.cases = [case for case in found.cases if case.verdict.case_id in {*watched, *stored}]
        found.cases = [
            context.launch_details.in_its_fleet(case, found.tags.get(name, ()), stored.get(name))
            for case in found.cases
            for name in [case.verdict.case_id]
        ]
        return found

    conclusion = announce(context, subject, conclude_from, window.value.first_id, context.launch_details.added)
    moved = replace(window.value, settled=max(window.value.settled, conclusion.settled))
    if (start := conclusion.needed_from or since) > since + settings.waits.launch_quiet:
        live = [case_id for case_id, case in known.items() if not case.verdict.final or case.at >= start]
        moved = Window(start, min([first_id_at(start), *live]), moved.settled)
    move_on(context, window, moved)
    return conclusion
