"""What one piece of evidence shows, before a case weighs it against the rest."""

import re
from collections.abc import Sequence
from enum import StrEnum
from typing import Any, cast

import msgspec
from msgspec.structs import replace

from coroner.model.base import Record
from coroner.model.baselines import BaselineUsed
from coroner.model.causes import Action, Cause, Confidence, Stage
from coroner.model.facts import Id
from coroner.model.gpus import GpuName
from coroner.model.pools import Pace

OUTLIVED_AFTER = 3600
"""A node that goes on for so many seconds after a failure did not die of it."""


class Evidence(Record, frozen=True, kw_only=True):
    """One redacted line. `origin` names the file, stream or API field that it came from."""

    origin: Id
    line: int | None = None
    text: str


class Finding(Record, frozen=True, kw_only=True):
    """A rule that fired, with its particulars filled in."""

    cause: Cause
    stage: Stage | None = None
    rule: str | None = None
    confidence: Confidence
    message: str
    evidence: tuple[Evidence, ...] = ()
    symptoms: tuple[Cause, ...] = ()
    remedy: str
    action: Action
    fingerprint: str | None = None
    error_code: str | None = None
    baseline: BaselineUsed | None = None
    fatal: bool = False
    """The log reports that the boot or the bootstrap failed of it."""
    unrecoverable: bool = False
    """It is a crash or a hardware fault."""
    uptime: float | None = None
    """When it was last seen, in seconds from the instance's start. None if that is unknown, or nothing outlives it."""


class Discount(StrEnum):
    """Why a sighting does not count."""

    TOO_FEW = "too few lines matched"
    RECOVERED = "a later line shows a recovery"
    RETRIED = "its command ran again without it"
    IGNORED = "the script ignored it and went on"
    QUOTED = "a script printed it, and not the kernel"
    IN_SHUTDOWN = "it came in the shutdown"
    USUAL = "healthy nodes print it too"
    STAGE_CLOSED = "a later milestone shows that the node got past it"
    WENT_ON = "the log goes on long after it, and reports no failure"
    SUPERSEDED = "a later launch failed in another way"
    AFTERMATH = "it came after the script had failed"
    OUTLIVED = "the node lived on for over an hour"
    JOINED = "the node joined its cluster after it"
    WAS_WELL = "the node was seen to be well after it"
    OTHER_CHECK = "it cannot fail the status check that fails"


class Sighted(Record, frozen=True, kw_only=True):
    """A rule that fired, and whether that counted: what `--explain` shows."""

    rule: str
    cause: Cause
    evidence: Evidence
    counted: bool
    reason: str


class Reading(Record, frozen=True, kw_only=True):
    """What one log shows."""

    finding: Finding | None = None
    """The failure that ranks first in it."""
    others: tuple[Finding, ...] = ()
    """The next candidates, for when later facts discount that one."""
    guess: Finding | None = None
    """A likelier failure if the log is known to stop here: from its last command, or from reading it as an excerpt."""
    passed: bool = False
    """Other work followed that failure, so it is not what the log stopped on."""
    gave_up: bool = False
    """It reports that the boot or the bootstrap failed, whether or not of that failure."""
    last_failure: str | None = None
    """The last line that tells of any failure. Once the node has recovered, later reads begin after it."""
    lines: int = 0
    ended: bool = False
    """It reaches the machine's end: a power-off, a halt or a panic, with no boot after it."""
    booted: bool = False
    """Its last boot got to the end of its bootstrap."""
    shut_down: bool = False
    """Its last boot was well enough to stop its services in order."""
    success: Evidence | None = None
    """The line that shows that something went well: a milestone, or an error that was recovered from."""
    survived: Finding | None = None
    """The failure that it seems to have got past, for a node that is known not to have."""
    step: Evidence | None = None
    """The last step begun: a Chef resource, systemd start job, mount or script line."""
    output: Evidence | None = None
    """The last thing printed since that step began."""
    progress: str | None = None
    """Equal for two reads of a log that gained nothing but repeats and spinners in between."""
    pace: Pace | None = None
    """For a node that has not joined: how long its pool's healthy nodes take, if they are known to take this step."""
    suspicious: tuple[Evidence, ...] = ()
    """With no finding: the last lines that look most like a failure, for a case that is known to have failed."""
    departure: str | None = None
    """With no finding: how those lines compare with the baseline, as the end of a sentence."""
    baseline: BaselineUsed | None = None
    gpus: tuple[GpuName, ...] = ()
    rule_set: str | None = None
    sighted: tuple[Sighted, ...] = ()
    """Only when a command asks."""

    @property
    def candidates(self) -> tuple[Finding, ...]:
        return (self.finding, *self.others) if self.finding else ()

    @property
    def at_its_end(self) -> Finding | None:
        """The failure, if the log is known to stop here."""
        return self.guess or self.finding


def with_drain(command: str, remedy: str) -> str:
    return f"Drain it first: `{command}`. {remedy}"


def without_drain(remedy: str) -> str:
    return re.sub(r"Drain it first: `[^`]*`\. ", "", remedy, count=1)


def renumbered(reading: Reading, numbers: Sequence[int | None]) -> Reading:
    """The reading, with each line of its evidence given the number that `numbers` has for that line."""
    return cast(Reading, _renumbered(reading, numbers))


def _renumbered(value: Any, numbers: Sequence[int | None]) -> Any:
    if isinstance(value, Evidence):
        return replace(value, line=numbers[value.line - 1] if value.line else None)
    if isinstance(value, Reading | Finding | Sighted):
        return type(value)(**{name: _renumbered(each, numbers) for name, each in msgspec.structs.asdict(value).items()})
    return tuple(_renumbered(each, numbers) for each in value) if isinstance(value, tuple) else value
