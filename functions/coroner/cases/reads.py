"""What a life's reads amount to: which failures in them still count, and whether the console is whole."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

from msgspec.structs import replace

from coroner.cases.lives import Life
from coroner.model.causes import HARDWARE, VAGUE, Cause, Confidence, Stage
from coroner.model.findings import OUTLIVED_AFTER, Discount, Evidence, Finding, Reading
from coroner.model.instance_facts import Read, Refusal, Source
from coroner.model.settings import Settings

_CLOCK_SLACK = 2
_LONGEST_BOOTSTRAP = 3600
_ON_AWS_SIDE = (Cause.HARDWARE_ERROR, Cause.DISK_IO_ERROR)
_OFF_THE_NETWORK = (Cause.NETWORK_UNREACHABLE, Cause.METADATA_UNREACHABLE)


@dataclass(frozen=True, order=True)
class PlannedRead:
    due: float
    source: Source
    urgent: bool


def console_open(life: Life, settings: Settings) -> bool:
    denied = refused(life, Refusal.DENIED, Source.POSTED, Source.LATEST)
    has_none = life.node.outside_ec2 or refused(life, Refusal.UNSUPPORTED, Source.POSTED)
    return settings.capture_console and not denied and not has_none


def only_logs_can_tell(life: Life) -> bool:
    """Whether its own logs stand in for a console in saying why its bootstrap failed."""
    return life.node.outside_ec2 and life.awaited and bool(life.node.stream_prefix)


def is_specific(finding: Finding) -> bool:
    """More evidence is unlikely to name a better cause."""
    return finding.cause not in VAGUE and finding.confidence != Confidence.LOW


def findings_in(life: Life, reads: Sequence[Read]) -> list[Finding]:
    """Of each read, newest first, the first candidate that the life does not discount."""
    counting = (
        next((each for each in read.reading.candidates if not why_outlived(each, read, life)), None)
        for read in reversed(reads)
        if read.reading
    )
    return list(filter(None, counting))


def why_outlived(finding: Finding, read: Read, life: Life) -> Discount | None:
    """Why a finding does not count, by what the life shows and its log could not. None if it counts."""
    reading = read.reading or Reading()
    if read.source == Source.STREAMS and life.identity.role and not _ends_own_bootstrap(finding, read, life):
        return Discount.WENT_ON
    # No node joins after a crash or a failed boot, so that was a later one.
    later_boot = finding.unrecoverable or (finding.stage == Stage.BOOT and (finding.fatal or not reading.booted))
    if life.joined_at is not None and finding.stage in (Stage.BOOT, Stage.BOOTSTRAP) and not later_boot:
        return Discount.JOINED
    if read.at < well_at(life) or first_line(finding) in first_lines(_survived(life)):
        return Discount.WAS_WELL
    if not _accounts_for_checks(finding, reading.ended, life):
        return Discount.OTHER_CHECK
    uptime = _latest_uptime(finding, reading)
    if uptime is None or life.launched_at is None or life.awaited:
        return None
    # A node that hangs lives on by the clock too, so something must show that it was still well.
    alarms = [event.at for event in life.unhealthy] + ([life.impairment.at] if life.impairment else [])
    # Only the whole console can show the shutdown. Until it comes, an old failure raises no alarm.
    last = last_console(life) if life.died_at is not None else None
    was_well = bool(alarms) or (last.reading.shut_down if last and last.reading else not finding.fatal)
    well_until = min([*alarms, life.died_at or read.at])
    return Discount.OUTLIVED if was_well and well_until - life.launched_at - uptime > OUTLIVED_AFTER else None


def _ends_own_bootstrap(finding: Finding, read: Read, life: Life) -> bool:
    """For a node that joins nothing: whether its logs still end on the failure, and its bootstrap went no further."""
    reads = [each for each in life.reads_of(Source.STREAMS) if each.reading]
    if reads and reads[-1].at > read.at:
        return False
    still = read.at >= (life.died_at or inf) or any(each.updated == read.updated for each in reads[:-1])
    return bool(read.reading and read.reading.gave_up) or (still and not read.passed and is_specific(finding))


def _latest_uptime(finding: Finding, reading: Reading) -> float | None:
    """The finding's uptime. A script's lines may bear none, but a bootstrap that finished did so early in the life."""
    finished = finding.stage == Stage.BOOTSTRAP and reading.booted and not (finding.fatal or finding.unrecoverable)
    return _LONGEST_BOOTSTRAP if finding.uptime is None and finished else finding.uptime


def guesses_in(life: Life, *, suspect: bool) -> list[tuple[Finding | None, Finding]]:
    """For each log that is known to be whole, its finding and the guess that goes further, if that counts.

    A guess is no ground for doubting a death that nothing else makes suspect.
    """
    last = last_console(life) if suspect and life.died_at is not None else None
    return [
        (reading.finding, guess)
        for read in life.reads
        if (reading := read.reading) and reading.guess and (read is last or read.source == Source.SAVED)
        for guess in findings_in(life, [replace(read, reading=replace(reading, finding=reading.guess, others=()))])
    ]


def stopped_on(life: Life, reads: Sequence[Read]) -> list[Finding]:
    """Those of them that name a cause, and that no other work followed."""
    return list(filter(is_specific, findings_in(life, [read for read in reads if not read.passed])))


def first_line(finding: Finding) -> str | None:
    """What tells one occurrence of a failure from the next."""
    return finding.evidence[0].text if finding.evidence else None


def first_lines(reads: Sequence[Read]) -> set[str | None]:
    return {first_line(read.reading.finding) for read in reads if read.reading and read.reading.finding} - {None}


def last_survived(life: Life) -> str | None:
    """The console's last line about a failure that the node got over."""
    lines = [read.reading.last_failure for read in _survived(life) if read.reading]
    return next(filter(None, reversed(lines)), None)


def _survived(life: Life) -> list[Read]:
    """A console keeps its old lines, so what it showed before a recovery it shows after. Hardware needs a reboot."""
    recovered_at = well_at(life)
    return [
        read
        for read in life.reads
        if read.reading and (finding := read.reading.finding)
        if read.at < (life.rebooted_at if finding.cause in HARDWARE else recovered_at)
    ]


def well_at(life: Life) -> float:
    """When the node last showed that it was well."""
    return max([life.joined_at or 0, life.rebooted_at, *(status.at for status in life.statuses if not status.failing)])


def _accounts_for_checks(finding: Finding, ended: bool, life: Life) -> bool:
    """A console goes back for days. Beside a failed status check, only what can fail that check counts."""
    if life.impairment is None or life.awaited or (ended and Cause.KERNEL_PANIC in (finding.cause, *finding.symptoms)):
        return True
    if life.impairment.is_only_slow:
        return finding.cause in HARDWARE
    if "system" in life.impairment.failing or "instance" not in life.impairment.failing:
        return finding.cause in _ON_AWS_SIDE
    return finding.cause in _OFF_THE_NETWORK or not finding.stage == finding.cause.usual_stage == Stage.BOOTSTRAP


def is_explained(life: Life) -> bool:
    return any(map(is_specific, findings_in(life, life.reads)))


def last_console(life: Life) -> Read | None:
    """A read that shows the console up to the death, and not only a snapshot from boot."""
    died_at = life.died_at or 0
    for read in reversed(life.reads):
        if read.source != Source.STREAMS and read.reading:
            posted_since = (posted_at(read) or 0) >= died_at - _CLOCK_SLACK
            if read.at >= died_at and (read.reading.ended or posted_since):
                return read
    return None


def posted_at(read: Read) -> float | None:
    """When EC2 posted the console. None if its timestamp may only be the time of the call, which dates nothing."""
    dated = read.source == Source.POSTED and read.updated is not None and read.updated < read.at - _CLOCK_SLACK
    return read.updated if dated else None


def reads_are_failing(life: Life) -> bool:
    """Whether the last try to read its posted console failed."""
    return any(read.source == Source.POSTED for read in life.failed_reads)


def why_unread(life: Life, settings: Settings) -> str | None:
    """Why Coroner has not seen a dead instance's console, where that is not for want of one."""
    if life.died_at is None or last_console(life):
        return None
    if refused(life, Refusal.DENIED, Source.POSTED, Source.LATEST):
        return "Coroner was denied it"
    if refused(life, Refusal.SKIPPED, Source.POSTED):
        return "more instances ended than could be read in time"
    if reads_are_failing(life):
        return "EC2 failed the calls for it"
    reads = life.reads_of(Source.POSTED, since=life.died_at)
    too_late = reads and reads[0].at > life.ended_at + settings.waits.give_up and not reads[0].reading
    return "EC2 had none by the time that Coroner could ask" if too_late else None


def best_console(life: Life, evidence: Sequence[Evidence]) -> Read | None:
    """The kept console that the evidence is from, so that its line numbers hold; or else the newest."""
    kept = [read for read in reversed(life.reads) if read.key and read.reading]
    showing = [read for read in kept if evidence and evidence[0] in _quoted(read)]
    return next(iter(showing or kept), None)


def _quoted(read: Read) -> list[Evidence | None]:
    reading = read.reading or Reading()
    return [
        *(line for each in (*reading.candidates, reading.guess, reading.survived) if each for line in each.evidence),
        *reading.suspicious,
        reading.step,
        reading.output,
    ]


def overwritten(life: Life) -> bool:
    """The next life's console has taken the place of this one's."""
    reads = life.reads_of(Source.POSTED)
    return bool(life.restarted_at and reads and (reads[-1].updated or 0) >= life.restarted_at)


def refused(life: Life, refusal: Refusal, *sources: Source) -> bool:
    return any(read.refusal == refusal and read.source in sources for read in life.reads)


def probes(life: Life) -> list[Read]:
    """The console reads that were made while it lived."""
    return [
        read
        for read in life.reads
        if read.source != Source.STREAMS and not read.refusal and (life.died_at is None or read.at < life.died_at)
    ]


def console_is_blank(life: Life) -> bool:
    """No live console has shown anything: it is empty, or Xen's, or not to be read."""
    return not any(read.reading for read in life.reads_of(Source.LATEST))
