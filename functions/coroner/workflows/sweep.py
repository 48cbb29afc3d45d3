"""Each minute: makes up for lost events, lost wakes and dead workers."""

from collections.abc import Callable, Mapping

from coroner.ports import Wake
from coroner.storage import status, tickets
from coroner.workflows.commit import resend
from coroner.workflows.context import Context
from coroner.workflows.find_deaths import KnownDeaths, find_deaths, find_suspects
from coroner.workflows.find_impaired import find_impaired
from coroner.workflows.find_samples import find_samples
from coroner.workflows.incidents import update_incidents
from coroner.workflows.keep_consoles import move_held_consoles
from coroner.workflows.rejudge import rejudge_open_cases
from coroner.workflows.rounds import poll_platforms, send_patrol

_SHORT_QUEUE = 50


class SweepFailed(Exception):
    """Some steps failed. The others ran."""


def sweep(context: Context, known: KnownDeaths, more: Mapping[str, Callable[[], None]] | None = None) -> None:
    """`more` holds the steps that need a port of their own."""
    now = context.now()
    before = status.sweeps(context.store)
    installed_at = before.installed_at if before else now
    steps = {
        "resend": lambda: resend(context),
        "overdue": lambda: wake_overdue(context),
        "deaths": lambda: find_deaths(context, installed_at, known),
        "suspects": lambda: find_suspects(context, known),
        "consoles": lambda: move_held_consoles(context),
        "impaired": lambda: find_impaired(context),
        "incidents": lambda: update_incidents(context, installed_at),
        "samples": lambda: find_samples(context),
        "polls": lambda: poll_platforms(context),
        "patrol": lambda: send_patrol(context),
        "rules": lambda: rejudge_open_cases(context),
        **(more or {}),
    }
    failures: dict[str, str] = {}

    def run(name: str) -> None:
        try:
            steps[name]()
        except Exception as error:  # the steps are independent
            failures[name] = context.redact(str(error) or repr(error))

    context.ports.runtime.each(run, steps)
    status.save_sweeps(context.store, status.Sweeps(installed_at=installed_at, last_at=now, failures=failures))
    if failures:
        raise SweepFailed("; ".join(f"{name}: {why}" for name, why in failures.items()))


def wake_overdue(context: Context) -> None:
    """A ticket is not overdue while its wake may still be standing in a long queue."""
    now, settings, queues = context.now(), context.settings, context.ports.queues
    late = list(tickets.due_before(context.store, now - settings.waits.overdue))
    for urgent in {row.value.urgent for row in late}:
        if queues.backlog(urgent=urgent) < _SHORT_QUEUE:
            queues.send([Wake(subject=row.key, urgent=urgent) for row in late if row.value.urgent == urgent])
