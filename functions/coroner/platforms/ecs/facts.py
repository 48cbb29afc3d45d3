"""The work that a host's end took."""

import re

from coroner.model.causes import Fate
from coroner.model.facts import Id
from coroner.model.findings import Evidence
from coroner.model.identifiers import INSTANCE_ID
from coroner.model.instance_facts import InstanceFact
from coroner.model.subjects import SubjectKind

HOST_ENDED = "Host EC2"
"""How the reason begins. It never says why the host ended."""
_HOST = re.compile(rf"{HOST_ENDED} \(instance ({INSTANCE_ID.pattern})\)")


class EcsSubject(SubjectKind):
    TASK = "task"  # or a job of Batch's


class TaskLost(InstanceFact, frozen=True, kw_only=True, tag="task-lost"):
    job_id: Id
    attempt: int | None = None
    fate: Fate
    evidence: Evidence
    needs_snapshot = False

    def subjects(self) -> tuple[str, ...]:
        return *super().subjects(), EcsSubject.TASK.of(self.job_id)


def host_in(reason: str) -> str | None:
    found = _HOST.search(reason)
    return found[1] if found else None
