"""Tasks that their host's end stopped."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from coroner.model.base import epoch_of
from coroner.model.causes import Fate
from coroner.model.facts import Fact
from coroner.model.findings import Evidence
from coroner.platforms.ecs.facts import HOST_ENDED, TaskLost, host_in

WANTED = {"lastStatus": ["STOPPED"], "stoppedReason": [{"prefix": HOST_ENDED}]}
FIELDS = ("taskArn", "clusterArn", "group", "stoppedReason")
_OF_BATCH = re.compile(r"(?:/AWSBatch-.*-|_Batch_)[0-9a-f-]{36}$")  # whose own event names the job


class _Task(msgspec.Struct, rename="camel"):
    task_arn: str
    cluster_arn: str = ""
    group: str = ""
    stopped_reason: str = ""
    stopped_at: str | float | None = None


def lost_task(detail: Mapping[str, Any], at: float, *, of_batch_too: bool = False) -> Iterator[Fact]:
    task = msgspec.convert(detail, _Task)
    if (host := host_in(task.stopped_reason)) and (of_batch_too or not _OF_BATCH.search(task.cluster_arn)):
        task_id = task.task_arn.rpartition("/")[2]
        yield TaskLost(
            at=epoch_of(task.stopped_at or at),
            instance_id=host,
            job_id=task_id,
            fate=Fate.REQUEUED if task.group.startswith("service:") else Fate.KILLED,  # a service starts another
            evidence=Evidence(
                origin="ECS", text=f"Task {task_id} of {task.group or 'no group'}: {task.stopped_reason}"
            ),
        )
