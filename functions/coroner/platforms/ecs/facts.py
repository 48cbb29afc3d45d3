"""The work that a host's end took."""

import re
from collections.abc import Iterable

from coroner.model.causes import Fate
from coroner.model.facts import Fact, Id, only
from coroner.model.findings import Evidence
from coroner.model.identifiers import INSTANCE_ID
from coroner.model.instance_facts import InstanceFact
from coroner.model.sequences import distinct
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
        ids = distinct([self.job_id, re.split("[:#]", self.job_id)[0]])  # its array's too
        return *super().subjects(), *map(EcsSubject.TASK.of, ids)


def losses_in(facts: Iterable[Fact]) -> list[TaskLost]:
    """One for each attempt, oldest first. A job that was requeued and then cancelled lists its attempt as the last."""
    lost = sorted(only(TaskLost, facts), key=lambda each: (each.fate == Fate.REQUEUED, -each.at))
    return sorted(
        {(each.job_id, each.attempt, each.instance_id): each for each in lost}.values(), key=lambda each: each.at
    )


def host_in(reason: str) -> str | None:
    found = _HOST.search(reason)
    return found[1] if found else None
