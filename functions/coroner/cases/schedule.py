"""What to read next for a life, and when. The console comes late, in two modes, and each read spends the budget."""

from coroner.cases.live_schedule import live_reads
from coroner.cases.lives import Life
from coroner.cases.reads import (
    PlannedRead,
    console_open,
    is_explained,
    last_console,
    overwritten,
    reads_are_failing,
    refused,
)
from coroner.cases.suspicion import scaled_down, suspect
from coroner.model.facts import only
from coroner.model.instance_facts import Refusal, Snapshot, Source
from coroner.model.lifecycle import Ended, Intent
from coroner.model.settings import Settings, Waits


def console_done(life: Life, settings: Settings) -> bool:
    """No further read of a dead instance's posted console is worth making."""
    if not console_open(life, settings):
        return True
    reads = life.reads_of(Source.POSTED, since=life.died_at or 0)
    if last_console(life):
        # A spare read only stands by. It may come before the news of who ended the life, which a baseline needs too.
        return bool(reads) or life.stopped or suspect(life, settings.waits) or is_explained(life)
    if not reads:
        return False
    return scaled_down(life) or overwritten(life) or reads[-1].at >= _last_try(life, settings.waits)


def _last_try(life: Life, waits: Waits) -> float:
    """When to give up. A call that failed does not show that there is no console."""
    return life.ended_at + (waits.console_kept if reads_are_failing(life) else waits.give_up)


def next_read(life: Life, settings: Settings, now: float) -> PlannedRead | None:
    """The read that is due first, which may be overdue."""
    if life.died_at is None:
        reads = live_reads(life, settings, now)
    else:
        reads = [_latest(life, settings, now), _shipped(life, settings), _posted(life, settings)]
    due = [_backed_off(planned, life, settings.waits) for planned in reads if planned]
    return next((planned for planned in due if planned.due <= now), min(due, default=None))


def spare_read(life: Life, settings: Settings, now: float) -> PlannedRead | None:
    """The next look at the tail of an instance that is going down, for an idle budget: EC2 may never post its console.

    The tail lags, so it is read until the instance is gone. A confirmed scale-down is not worth the price.
    """
    waits, died_at = settings.waits, life.died_at
    if died_at is None or life.gone_at is not None or now > died_at + 2 * waits.suspect_retry:
        return None
    if not console_open(life, settings) or refused(life, Refusal.UNSUPPORTED, Source.LATEST) or life.failed_reads:
        return None
    if scaled_down(life) or life.ended(Intent.INTERRUPTED) or last_console(life) or is_explained(life):
        return None
    urgent = suspect(life, waits)
    if not (reads := life.reads_of(Source.LATEST, died_at)):
        return PlannedRead(died_at, Source.LATEST, urgent)
    again = reads[-1].reading and (urgent or not life.node.logs_follow)  # or else it may be a scale-down after all
    return PlannedRead(reads[-1].at + waits.suspect_retry / 4, Source.LATEST, urgent) if again else None


def confirmation_due(life: Life, waits: Waits) -> float | None:
    """When to ask EC2 about a death that only a platform has reported: just after its console would have been read."""
    if life.died_at is not None or not (ends := life.events(Ended)):
        return None
    due = max(each.at for each in ends) + waits.first_read + 1.1 * waits.suspect_retry
    return None if any(seen.at >= due for seen in only(Snapshot, life.facts)) else due


def _backed_off(planned: PlannedRead, life: Life, waits: Waits) -> PlannedRead:
    failures = [read for read in life.failed_reads if read.source == planned.source]
    if not failures:
        return planned
    pause = waits.suspect_retry / 24 * 2 ** len(failures)
    return PlannedRead(max(planned.due, failures[-1].at + pause), planned.source, planned.urgent)


def _posted(life: Life, settings: Settings) -> PlannedRead | None:
    if console_done(life, settings):
        return None
    waits = settings.waits
    urgent = suspect(life, waits)
    reads = life.reads_of(Source.POSTED, since=life.died_at or 0)
    if not reads:
        if not urgent and life.gone_at is None:  # so that the news that it is gone need not move the read
            return PlannedRead(life.ended_at + waits.routine_read, Source.POSTED, urgent)
        since = life.died_at if urgent and life.died_at else life.ended_at
        return PlannedRead(since + waits.first_read, Source.POSTED, urgent)
    pause = waits.suspect_retry if urgent and not is_explained(life) else waits.routine_retry
    if reads[-1].at < life.ended_at + waits.first_read and urgent:
        pause = waits.suspect_retry / 2  # most consoles appear in this minute
    elif reads[-1].at >= life.ended_at + waits.slow_after:
        pause = max(waits.slow_retry, (reads[-1].at - life.ended_at) / 6)
    return PlannedRead(min(reads[-1].at + pause, _last_try(life, waits)), Source.POSTED, urgent)


def _latest(life: Life, settings: Settings, now: float) -> PlannedRead | None:
    """The tail of a suspect, or of what may be started again: at its death, and if only the head is posted."""
    if not (console_open(life, settings) and (life.stopped or suspect(life, settings.waits))) or life.restarted_at:
        return None
    if refused(life, Refusal.UNSUPPORTED, Source.LATEST):
        return None
    died_at = life.died_at or 0
    if last := last_console(life):
        cut_short = last.reading and not last.reading.ended and not is_explained(life)
        return (
            PlannedRead(last.at, Source.LATEST, True)
            if cut_short and not life.reads_of(Source.LATEST, last.at)
            else None
        )
    in_time = now < (life.gone_at or now) + settings.waits.first_read
    return PlannedRead(died_at, Source.LATEST, True) if in_time and not life.reads_of(Source.LATEST, died_at) else None


def _shipped(life: Life, settings: Settings) -> PlannedRead | None:
    """The node's own logs, once the console has failed to explain a suspect; again when they have all arrived."""
    waits, died_at = settings.waits, life.died_at or 0
    # A cluster whose creation fails is rolled back, which ends its head node like any other request.
    new = life.identity.role and died_at < (life.started_at or 0) + 2 * waits.give_up
    if not (life.node.stream_prefix and (new or suspect(life, waits))) or is_explained(life):
        return None
    console_tried = any(read.at >= died_at and read.source != Source.STREAMS for read in life.reads + life.failed_reads)
    if console_open(life, settings) and not (console_tried or new):
        return None
    reads = life.reads_of(Source.STREAMS, since=died_at)
    if not reads:
        return PlannedRead(died_at, Source.STREAMS, True)
    arrived_at = died_at + waits.log_lag / 3
    return (
        PlannedRead(arrived_at, Source.STREAMS, True) if reads[-1].at < arrived_at and not reads[-1].refusal else None
    )


def logs_due(life: Life, waits: Waits) -> float | None:
    """When its platform's lines about its death will all have arrived."""
    lags = 2 if life.node.reason_follows else life.node.logs_follow
    return life.died_at + lags * waits.log_lag if life.died_at is not None and lags else None
