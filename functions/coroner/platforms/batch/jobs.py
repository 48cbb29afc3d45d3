"""A job's attempts that their host's end took."""

from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from coroner.model.base import epoch_of
from coroner.model.causes import Fate
from coroner.model.findings import Evidence
from coroner.platforms.ecs.facts import HOST_ENDED, TaskLost, host_in

WANTED = {"status": ["RUNNABLE", "FAILED"], "attempts": {"statusReason": [{"prefix": HOST_ENDED}]}}
FIELDS = ("jobId", "jobName", "status", "attempts")


class _Attempt(msgspec.Struct, rename="camel"):
    status_reason: str = ""
    stopped_at: float | None = None


class _Job(msgspec.Struct, rename="camel"):
    job_id: str
    job_name: str = ""
    status: str = ""
    attempts: list[_Attempt] = []


def lost_attempts(detail: Mapping[str, Any], at: float) -> Iterator[TaskLost]:
    """Each event lists the earlier attempts again, which gives the same facts."""
    job = msgspec.convert(detail, _Job)
    for number, attempt in enumerate(job.attempts, 1):
        if host := host_in(attempt.status_reason):
            yield TaskLost(
                at=epoch_of(attempt.stopped_at or at),
                instance_id=host,
                job_id=job.job_id,
                attempt=number,
                fate=Fate.KILLED if job.status == "FAILED" and number == len(job.attempts) else Fate.REQUEUED,
                evidence=Evidence(origin="Batch", text=f"Job {job.job_name} ({job.job_id}): {attempt.status_reason}"),
            )
