"""What a job's lines say together, where no single one says it: whether it was cancelled, and which attempt ran."""

from collections.abc import Sequence
from itertools import pairwise
from math import inf
from typing import TypeVar

from coroner.model.causes import Fate
from coroner.model.facts import Fact, only
from coroner.platforms.slurm.facts import (
    JobEnded,
    JobFailed,
    JobLostNode,
    JobStarted,
    JobSubmitted,
    JobSurvived,
    PartsCancelled,
)

F = TypeVar("F", bound=Fact)

ONE_EVENT = 10  # Slurm logs a request's outcome, or the rest of a requeue, within so many seconds


def without_answered_requests(facts: Sequence[F]) -> list[F]:
    """One job's facts, less each request to kill it whose outcome is known. Any other is taken for a cancellation."""
    outcomes = [each.at for each in only(JobSurvived, facts)]
    outcomes += [each.at for each in only(JobEnded, facts) if not each.requested]

    def is_answered(fact: Fact) -> bool:
        return isinstance(fact, JobEnded) and fact.requested and any(0 <= at - fact.at <= ONE_EVENT for at in outcomes)

    return [fact for fact in facts if not is_answered(fact)]


def attempt_at(at: float, facts: Sequence[Fact]) -> int | None:
    """The number of the attempt that ran at the time. Requeues count too: Slurm 26.05 logs no backfilled start."""
    starts = {start.at for start in only(JobStarted, facts) if start.at <= at}
    requeues = sorted(loss.at for loss in only(JobLostNode, facts) if loss.fate == Fate.REQUEUED and loss.at < at)
    ended = sum(later - requeue > ONE_EVENT for requeue, later in pairwise([*requeues, inf]))
    if requeues and at - requeues[-1] <= ONE_EVENT and max(starts, default=-inf) < requeues[-1]:
        ended -= 1  # another line of this attempt's own end
    return max(len(starts), ended + 1) if starts or ended else None


def failure_of(facts: Sequence[Fact], since: float, until: float = inf) -> JobFailed | None:
    """How the attempt that started at `since` failed. None if it did not, or had been cancelled or requeued first."""
    failure = next((each for each in only(JobFailed, facts) if since <= each.at <= until), None)
    ends = only(JobEnded, without_answered_requests(facts))
    return failure if failure and not any(since <= end.at < failure.at for end in ends) else None


def last_failure(facts: Sequence[Fact]) -> JobFailed | None:
    """Of the last attempt, which follows the last requeue even if its start was not logged."""
    starts = [*(each.at for each in only(JobStarted, facts)), *(at + ONE_EVENT for at in requeues_of(facts))]
    return failure_of(facts, max(starts, default=-inf))


def requeues_of(facts: Sequence[Fact]) -> list[float]:
    lost = [loss.at for loss in only(JobLostNode, facts) if loss.fate == Fate.REQUEUED]
    return lost + [end.at for end in only(JobEnded, facts) if end.requeued]


def waiting_since(facts: Sequence[Fact]) -> float | None:
    """When the job last went into the queue, if no start or end has been logged since."""
    requeues = requeues_of(facts)
    if (queued := max([*requeues, *(each.at for each in only(JobSubmitted, facts))], default=None)) is None:
        return None
    ends = only(JobEnded, without_answered_requests(facts))
    # A requeue is logged as an end too.
    over = any(
        end.at >= queued and (end.requested or queued not in requeues or end.at > queued + ONE_EVENT) for end in ends
    )
    moved = any(isinstance(each, JobStarted | PartsCancelled) and each.at >= queued for each in facts)
    return None if over or moved else queued


def whole_of(job_id: str) -> str:
    """The id of the array or the heterogeneous job that the job is a part of, or else its own."""
    return job_id.replace("+", "_").partition("_")[0]
