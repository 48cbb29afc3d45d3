"""What to read next for a life, and when. The console comes late, in two modes, and each read spends the budget."""

from dataclasses import dataclass, replace

from coroner.cases.lives import Life
from coroner.cases.reads import blind, console_stall, explained, last_console, overwritten, probes, refused, stall_of
from coroner.cases.suspicion import bad_signs, scaled_down, suspect
from coroner.model.identifiers import hostname_of
from coroner.model.instance_facts import Refusal, Source
from coroner.model.settings import Settings, Waits

_EMPTY_PROBES = 3


@dataclass(frozen=True, order=True)
class Step:
    due: float
    source: Source
    urgent: bool


def stream_prefix(life: Life) -> str | None:
    """What the names of the node's own log streams begin with."""
    if life.node is None:
        return None
    address = life.node.address
    hostname = life.node.hostname or (hostname_of(address) if address else None)
    return f"{hostname}.{life.instance_id}." if hostname else None


def console_open(life: Life, settings: Settings) -> bool:
    denied = refused(life, Refusal.DENIED, Source.POSTED, Source.LATEST)
    return settings.capture_console and not denied and not refused(life, Refusal.UNSUPPORTED, Source.POSTED)


def console_done(life: Life, settings: Settings) -> bool:
    """No further read of a dead instance's posted console is worth making."""
    if not console_open(life, settings) or last_console(life):
        return True
    reads = life.reads_of(Source.POSTED, since=life.died_at or 0)
    if not reads:
        return False
    return scaled_down(life) or overwritten(life) or reads[-1].at >= life.ended_at + settings.waits.give_up


def next_step(life: Life, settings: Settings, now: float) -> Step | None:
    """The read that is due first, which may be overdue."""
    if life.died_at is None:
        steps = [_after_alarm(life, settings), *_in_bootstrap(life, settings, now)]
    else:
        steps = [_latest(life, settings, now), _shipped(life, settings), _posted(life, settings)]
    steps_due = [_backed_off(step, life, settings.waits) for step in steps if step]
    return next((step for step in steps_due if step.due <= now), min(steps_due, default=None))


def _backed_off(step: Step, life: Life, waits: Waits) -> Step:
    failures = [read for read in life.failures if read.source == step.source]
    if not failures:
        return step
    pause = waits.suspect_retry / 24 * 2 ** len(failures)
    return Step(max(step.due, failures[-1].at + pause), step.source, step.urgent)


def _posted(life: Life, settings: Settings) -> Step | None:
    if console_done(life, settings):
        return None
    waits = settings.waits
    urgent = suspect(life, waits)
    reads = life.reads_of(Source.POSTED, since=life.died_at or 0)
    if not reads:
        since = life.died_at if urgent and life.died_at else life.ended_at
        return Step(since + waits.first_read, Source.POSTED, urgent)
    pause = waits.suspect_retry if urgent and not explained(life) else waits.routine_retry
    if reads[-1].at < life.ended_at + waits.first_read and urgent:
        pause = waits.suspect_retry / 2  # most consoles appear in this minute
    elif reads[-1].at >= life.ended_at + waits.slow_after:
        pause = waits.slow_retry
    return Step(min(reads[-1].at + pause, life.ended_at + waits.give_up), Source.POSTED, urgent)


def _latest(life: Life, settings: Settings, now: float) -> Step | None:
    """The tail of a suspect, or of what may be started again: at its death, and if only the head is posted."""
    if not (console_open(life, settings) and (life.stopped or suspect(life, settings.waits))) or life.restarted_at:
        return None
    if refused(life, Refusal.UNSUPPORTED, Source.LATEST):
        return None
    died_at = life.died_at or 0
    if last := last_console(life):
        cut_short = last.reading and not last.reading.ended and not explained(life)
        return Step(last.at, Source.LATEST, True) if cut_short and not life.reads_of(Source.LATEST, last.at) else None
    in_time = now < (life.gone_at or now) + settings.waits.first_read
    return Step(died_at, Source.LATEST, True) if in_time and not life.reads_of(Source.LATEST, died_at) else None


def _shipped(life: Life, settings: Settings) -> Step | None:
    """The node's own logs, once the console has failed to explain a suspect; again when they have all arrived."""
    waits, died_at = settings.waits, life.died_at or 0
    if not (stream_prefix(life) and suspect(life, waits)) or explained(life):
        return None
    console_tried = any(read.at >= died_at and read.source != Source.STREAMS for read in life.reads)
    if console_open(life, settings) and not console_tried:
        return None
    reads = life.reads_of(Source.STREAMS, since=died_at)
    if not reads:
        return Step(died_at, Source.STREAMS, True)
    arrived_at = died_at + waits.log_lag / 3
    return Step(arrived_at, Source.STREAMS, True) if reads[-1].at < arrived_at and not reads[-1].refusal else None


def alarmed_at(life: Life) -> float | None:
    """When a status check or a log line last began to say that a running node is sick."""
    firsts = {signal.sign: signal.at for signal in reversed(bad_signs(life))}
    return max([*firsts.values(), *(each.at for each in [life.impairment, *life.complaints[:1]] if each)], default=None)


def _probe(life: Life, due: float, *, urgent: bool) -> Step:
    source = Source.POSTED if refused(life, Refusal.UNSUPPORTED, Source.LATEST) else Source.LATEST
    return Step(due, source, urgent)


def _after_alarm(life: Life, settings: Settings) -> Step | None:
    if (alarm := alarmed_at(life)) is None or not console_open(life, settings):
        return None
    reads = [read for read in probes(life) if read.at >= alarm]
    if not reads:
        return _probe(life, alarm, urgent=True)
    if reads[-1].reading is None and len(reads) < _EMPTY_PROBES:
        return _probe(life, reads[-1].at + settings.waits.suspect_retry, urgent=True)
    return None


def _in_bootstrap(life: Life, settings: Settings, now: float) -> list[Step]:
    waits = settings.waits
    late_at = (life.started_at or 0) + waits.stuck_after
    if not life.awaited or now > late_at + waits.give_up:
        return []
    named = explained(life) or stall_of(life, waits) is not None
    steps = [None if named else _own_logs(life, settings, late_at), _watch(life, settings, late_at, named)]
    return [_giving_way(step, waits, now) for step in steps if step]


def _giving_way(step: Step, waits: Waits, now: float) -> Step:
    """Nodes hang by the thousand. Once their reads run late they leave the urgent queue to faults and deaths."""
    return replace(step, urgent=False) if now > step.due + waits.suspect_retry / 2 else step


def _watch(life: Life, settings: Settings, late_at: float, named: bool) -> Step | None:
    """One probe shortly before a node counts as late, so that the one at that time can tell hung from slow."""
    waits = settings.waits
    if not console_open(life, settings):
        return None
    if not (reads := probes(life)):
        return _probe(life, late_at - waits.stall, urgent=False)
    if reads[-1].at < late_at:
        return _probe(life, max(late_at, reads[0].at + waits.stall), urgent=True)
    if named:
        return _probe(life, reads[-1].at + waits.slow_retry, urgent=True)
    pause = waits.routine_retry if blind(life) else waits.suspect_retry
    return _probe(life, reads[-1].at + pause, urgent=True)


def _own_logs(life: Life, settings: Settings, late_at: float) -> Step | None:
    """They confirm a stall on the console, or stand in for a console that shows nothing."""
    if not stream_prefix(life) or refused(life, Refusal.DENIED, Source.STREAMS):
        return None
    reads = probes(life)
    if console_stall(life, settings.waits):
        return None if life.reads_of(Source.STREAMS, reads[-1].at) else Step(reads[-1].at, Source.STREAMS, True)
    if console_open(life, settings) and not (blind(life) and reads and reads[-1].at >= late_at):
        return None
    earlier = life.reads_of(Source.STREAMS, late_at)
    return Step(earlier[-1].at + settings.waits.stall if earlier else late_at, Source.STREAMS, True)
