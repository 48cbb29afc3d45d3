"""The reads of an instance that is still up: after an alarm, and while its bootstrap is late."""

from dataclasses import replace

from coroner.cases.lives import Life
from coroner.cases.reads import PlannedRead, console_is_blank, console_open, only_logs_can_tell, probes, refused
from coroner.cases.stalls import console_stall, late_at, overdue_at, stall_of, sure_errors, unwatchable
from coroner.cases.suspicion import alarmed_at
from coroner.model.facts import only
from coroner.model.instance_facts import Refusal, SampleWanted, Source
from coroner.model.settings import Settings, Waits

_EMPTY_PROBES = 3


def live_reads(life: Life, settings: Settings, now: float) -> list[PlannedRead | None]:
    in_bootstrap = [
        _giving_way(planned, settings.waits, now) for planned in _in_bootstrap(life, settings, now) if planned
    ]
    own = _own_bootstrap(life, settings.waits) or _finished_bootstrap(life, settings.waits)
    return [_after_alarm(life, settings), *in_bootstrap, _sample(life, settings), own]


def _giving_way(planned: PlannedRead, waits: Waits, now: float) -> PlannedRead:
    """Nodes hang by the thousand. Once their reads run late they leave the urgent queue to faults and deaths."""
    return replace(planned, urgent=False) if now > planned.due + waits.suspect_retry / 2 else planned


def _probe(life: Life, due: float, *, urgent: bool) -> PlannedRead:
    source = Source.POSTED if refused(life, Refusal.UNSUPPORTED, Source.LATEST) else Source.LATEST
    return PlannedRead(due, source, urgent)


def _sample(life: Life, settings: Settings) -> PlannedRead | None:
    wanted = max((each.at for each in only(SampleWanted, life.facts)), default=None)
    if wanted is None or not console_open(life, settings) or any(read.at >= wanted for read in probes(life)):
        return None
    return _probe(life, wanted, urgent=False)


def _own_bootstrap(life: Life, waits: Waits) -> PlannedRead | None:
    """A read of the logs of a node that has a role, now and then in its first hour: nothing reports its failure."""
    if not (life.identity.role and life.node.stream_prefix and life.started_at):
        return None
    last = max([life.started_at, *(read.at for read in life.reads_of(Source.STREAMS))])
    if last > life.started_at + waits.give_up or refused(life, Refusal.DENIED, Source.STREAMS):
        return None
    return PlannedRead(last + waits.first_read, Source.STREAMS, True)


def _finished_bootstrap(life: Life, waits: Waits) -> PlannedRead | None:
    """With no console, only the logs of a node that has joined can teach a baseline."""
    if not (life.node.outside_ec2 and life.launch and life.joined_at and life.node.stream_prefix):
        return None
    return (
        None
        if life.reads_of(Source.STREAMS, life.joined_at)
        else PlannedRead(life.joined_at + waits.log_lag, Source.STREAMS, False)
    )


def _after_alarm(life: Life, settings: Settings) -> PlannedRead | None:
    if (alarm := alarmed_at(life)) is None:
        return None
    if only_logs_can_tell(life) and not life.reads_of(Source.STREAMS, alarm):
        return PlannedRead(alarm, Source.STREAMS, True)
    if not console_open(life, settings):
        return None
    reads = [read for read in probes(life) if read.at >= alarm and not read.outdated]
    if not reads:
        return _probe(life, alarm, urgent=True)
    if reads[-1].reading is None and len(reads) < _EMPTY_PROBES:
        return _probe(life, reads[-1].at + settings.waits.suspect_retry, urgent=True)
    return None


def _in_bootstrap(life: Life, settings: Settings, now: float) -> list[PlannedRead | None]:
    waits = settings.waits
    if now > late_at(life, waits) + waits.give_up:
        return []
    if not life.awaited:
        unread = life.node.join_unheard and console_open(life, settings) and not probes(life)
        return [_unregistered(life, waits), _probe(life, late_at(life, waits), urgent=False) if unread else None]
    stall = stall_of(life, waits)
    if stall and stall.seen_at < overdue_at(stall, life, waits):
        pause: float | None = waits.routine_retry  # its pool's nodes are silent here too
    else:
        pause = waits.slow_retry if stall or (unwatchable(life) and sure_errors(life, waits)) else None
    return [_own_logs(life, settings, pause), _watch(life, settings, pause)]


def _unregistered(life: Life, waits: Waits) -> PlannedRead | None:
    """A read of the logs of a node that booted and was not seen to join: only they can show that it is shut out."""
    unjoined = life.launch and life.joined_at is None
    wanted = unjoined and life.node.stream_prefix and not life.reads_of(Source.STREAMS)
    return PlannedRead(late_at(life, waits), Source.STREAMS, True) if wanted else None


def _watch(life: Life, settings: Settings, eased: float | None) -> PlannedRead | None:
    """One probe shortly before a node counts as late, so that the one at that time can tell hung from slow.

    `eased` is the pause between the reads of a node whose state is known.
    """
    waits = settings.waits
    if not console_open(life, settings):
        return None
    late = late_at(life, waits)
    if not (reads := probes(life)):
        return _probe(life, late - waits.stall, urgent=False)
    if reads[-1].at < late:
        return _probe(life, max(late, reads[0].at + waits.stall), urgent=True)
    if eased:
        return _probe(life, reads[-1].at + eased, urgent=False)
    pause = waits.routine_retry if console_is_blank(life) else waits.suspect_retry
    return _probe(life, reads[-1].at + pause, urgent=True)


def _own_logs(life: Life, settings: Settings, eased: float | None) -> PlannedRead | None:
    """They confirm a stall on the console, or stand in for a console that shows nothing."""
    waits = settings.waits
    if not life.node.stream_prefix or refused(life, Refusal.DENIED, Source.STREAMS):
        return None
    late, reads = late_at(life, waits), probes(life)
    if console_stall(life, waits) or (eased and not console_is_blank(life)):
        return (
            None
            if life.reads_of(Source.STREAMS, reads[-1].at)
            else PlannedRead(reads[-1].at, Source.STREAMS, not eased)
        )
    if console_open(life, settings) and not (console_is_blank(life) and reads and reads[-1].at >= late):
        return None
    if not (earlier := life.reads_of(Source.STREAMS, late)):
        return PlannedRead(late, Source.STREAMS, True)
    return PlannedRead(earlier[-1].at + (eased or waits.stall), Source.STREAMS, not eased)
