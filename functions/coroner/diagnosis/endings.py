"""Findings from how a life ended, and not from its console. Each is None where it does not apply."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

from msgspec.structs import replace

from coroner.cases.lives import Life
from coroner.cases.reads import last_console, overwritten, why_unread
from coroner.cases.suspicion import scaled_down
from coroner.diagnosis.findings import with_telling
from coroner.diagnosis.launch_errors import read_launch_error
from coroner.diagnosis.telling import quoted
from coroner.logscan.catalogue import Catalogue
from coroner.model.causes import Stage
from coroner.model.findings import Evidence, Finding, Reading
from coroner.model.instance_facts import Shutdown, Source
from coroner.model.lifecycle import Ended, Intent
from coroner.model.notes import plain
from coroner.model.settings import Settings

_STATED = (Intent.REQUESTED, Intent.SCALE_DOWN, Intent.REPLACED)
_UNREAD = "its console went unread"


@dataclass(frozen=True)
class Endings:
    life: Life
    catalogue: Catalogue

    def launch_failure(self) -> Finding | None:
        """The error with which EC2 killed an instance whose launch it had accepted."""
        if not (self.life.snapshot and self.life.shutdown in (None, Shutdown.BY_EC2) and self.life.state_reason):
            return None
        (reason,) = self.life.state_reason
        finding = read_launch_error(self.life.snapshot.reason_code, reason.text, self.catalogue, evidence=reason)
        return finding if finding and finding.stage == Stage.LAUNCH else None

    def interruption(self) -> Finding | None:
        """Why AWS took the instance."""
        expired = [] if scaled_down(self.life) else self.life.ended(Intent.EXPIRED)
        return self._worded([*expired, *self.life.ended(Intent.INTERRUPTED)][:1])

    def deliberate(self) -> Finding | None:
        """Why somebody meant it to end."""
        life = self.life
        if scaled_down(life):
            return self._worded(life.ended(Intent.REQUESTED) or life.ended(Intent.SCALE_DOWN))
        # A call to EC2 only carries out what its platform decided.
        by_platform = life.ended(*_STATED) or (life.ended(Intent.PENDING) and life.unhealthy)
        calls = [] if by_platform else life.ended(Intent.API_CALL)
        return self._worded(life.ended(Intent.MAINTENANCE) or life.ended(Intent.REQUESTED) or calls)

    def unexpected_death(self) -> Finding | None:
        """Why the death cannot be called expected, though no failure is named."""
        life = self.life
        vanished = life.ended(Intent.VANISHED)
        if not vanished and (replaced := self._worded(life.ended(Intent.REPLACED))):
            return replaced
        gone, reason, console = vanished[0].evidence if vanished else (), life.state_reason, last_console(life)
        # With no console, the logs that the node shipped may hold its last words.
        reads = (console, *reversed(life.reads_of(Source.STREAMS)))
        reading = next((read.reading for read in reads if read and read.reading), Reading())
        if life.awaited or any(each.in_bootstrap for each in vanished):
            return reading.survived or self._unknown("life-died-in-bootstrap", reading, *gone, *reason)
        if life.died_at and life.jobs_at(life.died_at):
            lost = [line for loss in life.work_lost[:3] for line in loss.evidence]
            return self._unknown("life-died-under-job", reading, *reason, *gone, *lost)
        if vanished and life.shutdown != Shutdown.BY_API:
            return self._unknown("life-vanished", reading, *gone, *reason)
        if life.shutdown == Shutdown.BY_EC2:
            return self.catalogue.finding("life-ended-by-ec2", reason, reason=reason[0].text)
        return None

    def _unknown(self, rule: str, reading: Reading, *facts: Evidence) -> Finding:
        """A failure that no rule names. The console's last words lead if they are new, or it died in its bootstrap."""
        leads = reading.departure is not None or rule == "life-died-in-bootstrap"
        evidence = [*reading.suspicious, *facts] if leads else [*facts, *reading.suspicious]
        finding = self.catalogue.finding(rule, evidence or self._console_state())
        quote = quoted(plain(reading.suspicious[0].text).encode()) if reading.departure and reading.suspicious else None
        return replace(finding, message=with_telling(finding.message, quote, reading.departure))

    def uneventful(self, settings: Settings) -> Finding:
        """The finding when nothing says that it failed."""
        life, finding = self.life, self.catalogue.finding
        if (console := last_console(life)) and (reading := console.reading):
            lived = (life.died_at or 0) - (life.started_at or -inf)
            if (
                life.shutdown == Shutdown.FROM_INSIDE
                and lived < settings.waits.short_life
                and not (reading.success or life.joined_at)
            ):
                minutes = str(max(1, round(lived / 60)))
                return finding("life-ended-early", [*reading.suspicious, *life.state_reason], minutes=minutes)
            rule = "life-shut-down" if life.shutdown == Shutdown.FROM_INSIDE else "life-requested"
            return finding(rule, life.state_reason or self._console_state())
        if not settings.capture_console:
            why = "console capture is off"
        elif overwritten(life):
            why = "it was started again before its console was posted"
        elif unread := why_unread(life, settings):
            why = f"{_UNREAD}: {unread}"
        elif any(each.reading for each in life.reads if each.source != Source.STREAMS):
            why = "EC2 never posted the end of its console"
        else:
            why = "EC2 never posted its console"
        seen_going = any(each.reading for each in life.reads_of(Source.LATEST, life.died_at or 0))
        if life.shutdown == Shutdown.BY_API and (seen_going or overwritten(life) or not settings.capture_console):
            return finding("life-unread", life.state_reason, why=why)
        code = life.snapshot.reason_code if life.snapshot else None
        return finding("life-no-evidence", life.state_reason, why=why, reason=code)

    def qualified(self, finding: Finding | None, settings: Settings) -> Finding | None:
        """The finding, saying so if it was reached without the console."""
        if finding and (why := why_unread(self.life, settings)):
            return replace(finding, message=f"{finding.message.removesuffix('.')}; {_UNREAD}: {why}.")
        return finding

    def _worded(self, ends: Sequence[Ended]) -> Finding | None:
        """The finding of the first, with the evidence of all that have its rule."""
        if not (ends and (rule := ends[0].rule)):
            return None
        evidence = [line for ended in ends if ended.rule == rule for line in ended.evidence]
        return self.catalogue.finding(rule, evidence, **ends[0].particulars)

    def _console_state(self) -> list[Evidence]:
        read = last_console(self.life)
        lines = read.reading.lines if read and read.reading else 0
        return [Evidence(origin="console", text=f"no failure in {lines} lines" if lines else "nothing was posted")]
