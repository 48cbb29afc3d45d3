"""A line from CloudWatch Logs, or from a file that stands in for a stream."""

from typing import NamedTuple

from coroner.model.base import Record


class StreamName(NamedTuple):
    """`log` is the kind of log, such as `slurm_resume`. A name of an unknown form is all `log`."""

    hostname: str | None
    instance_id: str | None
    log: str


class LogLine(Record, frozen=True, gc=False):
    group: str
    stream: str
    at: float
    text: str
    number: int | None = None
    """The line number, when it came from a file."""
    arrived: float | None = None
    """When CloudWatch Logs took it in. The agent gives a line that has no time that of the last one that had."""
