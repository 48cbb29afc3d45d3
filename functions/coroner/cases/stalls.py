"""Whether a bootstrap has stalled, and since when. A stall counts until a later read shows that it has moved."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from math import inf

from coroner.cases.lives import Life
from coroner.cases.reads import console_is_blank, probes, refused, stopped_on
from coroner.model.causes import Cause, Confidence
from coroner.model.findings import Evidence, Finding, Reading
from coroner.model.instance_facts import Read, Refusal, Source
from coroner.model.pools import Pace
from coroner.model.settings import Waits

_MARGIN = 1.5  # times what the slower healthy nodes take


@dataclass(frozen=True)
class Stall:
    since: float
    seen_at: float
    step: Evidence | None
    output: Evidence | None
    pace: Pace | None


def late_at(life: Life, waits: Waits) -> float:
    """When a node that has not joined counts as late."""
    return (life.started_at or 0) + waits.stuck_after


def console_stall(life: Life, waits: Waits) -> Stall | None:
    """The newest probe, if it is late in the bootstrap and shows nothing that one a while earlier did not."""
    return _stall(_live_consoles(life), life, waits)


def _stall(seen: Sequence[tuple[float, Reading]], life: Life, waits: Waits) -> Stall | None:
    progress = next((reading.progress for _, reading in reversed(seen) if reading.progress), None)
    alike = list(takewhile(lambda each: each[1].progress in (progress, None), reversed(seen)))
    if not alike:
        return None
    (seen_at, newest), (since, _) = alike[0], alike[-1]
    if seen_at < late_at(life, waits) or seen_at - since < waits.stall:
        return None
    named = next((reading for _, reading in alike if reading.step), newest)  # a long wait may scroll the step away
    return Stall(since, seen_at, named.step, newest.output, named.pace)


def overdue_at(stall: Stall, life: Life, waits: Waits) -> float:
    """When the stall will have lasted longer than is usual in its pool. With no pace, any stall has."""
    if stall.pace is None:
        return stall.since
    if stall.pace.step:
        return stall.since + _MARGIN * stall.pace.step
    # Nobody watches a node before it is late, so healthy ones may have been silent for all of that time.
    return (life.started_at or 0) + _MARGIN * min(stall.pace.bootstrap, waits.stuck_after)


def overdue_stall(life: Life, waits: Waits) -> Stall | None:
    stall = stall_of(life, waits)
    return stall if stall and stall.seen_at >= overdue_at(stall, life, waits) else None


def stalls_before_joining(life: Life, waits: Waits) -> list[tuple[Evidence | None, float]]:
    """Each step at which a node that has joined was seen to stall, with the most seconds that this can have lasted."""
    joined_at = life.joined_at or 0
    reads, found = [read for read in life.reads if read.at < joined_at], []
    stalls = [stall_of(replace(life, reads=tuple(reads[: n + 1])), waits) for n in range(len(reads))]
    for stall in {each.since: each for each in stalls if each}.values():
        later = (read.at for read, other in zip(reads, stalls, strict=True) if not other or other.since != stall.since)
        found.append((stall.step, next((at for at in later if at > stall.seen_at), joined_at) - stall.since))
    return found


def stall_of(life: Life, waits: Waits) -> Stall | None:
    """A stall that both the console and the node's own logs bear out: some steps print only to the logs."""
    shipped = _while_trying(life, life.reads_of(Source.STREAMS, late_at(life, waits)))
    if console_is_blank(life):
        return _silence(shipped[-1], waits) if shipped else None
    seen = _live_consoles(life)
    # A stray line of systemd's moves the console too, so the last stall there stands until the logs gainsay it.
    if not (stall := next(filter(None, (_stall(seen[:n], life, waits) for n in range(len(seen), 1, -1))), None)):
        return None
    unshipped = not life.node.stream_prefix or refused(life, Refusal.DENIED, Source.STREAMS)
    if not (unshipped or (shipped and shipped[-1].at >= stall.since + waits.stall)):
        return None
    written = [read for read in shipped if read.updated is not None]  # a read looks only so far back
    if not written:
        step = seen[-1][1].step
        return None if step and step.text != (stall.step and stall.step.text) else stall
    silence = _silence(written[-1], waits)
    if not silence or silence.since > stall.seen_at:
        return None
    # A console that was still at the first probe may have been so for long, which only the logs can tell.
    since = silence.since if stall.since == seen[0][0] else max(stall.since, silence.since)
    named = silence if silence.step else stall
    return Stall(since, silence.seen_at, named.step, named.output, named.pace)


def unwatchable(life: Life) -> bool:
    """Neither a live console nor a log of the bootstrap could show a stall."""
    return console_is_blank(life) and all(read.updated is None for read in life.reads_of(Source.STREAMS))


def late_errors(life: Life, waits: Waits) -> list[Finding]:
    """The errors that a late bootstrap has stopped on, by its newest reads."""
    newest = [*probes(life)[-1:], *life.reads_of(Source.STREAMS)[-1:]]
    return stopped_on(life, [read for read in newest if read.at >= late_at(life, waits)])


def sure_errors(life: Life, waits: Waits) -> list[Finding]:
    return [error for error in late_errors(life, waits) if error.confidence == Confidence.HIGH]


def _live_consoles(life: Life) -> list[tuple[float, Reading]]:
    reads = _while_trying(life, probes(life))
    return [(read.at, read.reading) for read in reads if read.source == Source.LATEST and read.reading]


def _while_trying(life: Life, reads: Sequence[Read]) -> list[Read]:
    """What a node prints as it gives up is no progress."""
    alive = [read for read in reads if read.at < (life.died_at or inf)]
    return [read for read in alive if not (read.reading and _gave_up(read.reading))] or alive


def _gave_up(reading: Reading) -> bool:
    finding = reading.finding
    return finding is not None and Cause.BOOTSTRAP_TIMEOUT in (finding.cause, *finding.symptoms)


def _silence(shipped: Read, waits: Waits) -> Stall | None:
    if shipped.reading is None or shipped.updated is None or shipped.at - shipped.updated < waits.stall:
        return None
    return Stall(shipped.updated, shipped.at, shipped.reading.step, shipped.reading.output, shipped.reading.pace)
