"""The jobs that held a node, and what became of them."""

from math import inf

from msgspec.structs import replace

from coroner.model.base import digest
from coroner.model.causes import Fate
from coroner.model.facts import Fact, Found, Lookup, only
from coroner.model.stretches import stretch_of
from coroner.model.verdicts import JobHit
from coroner.platforms.slurm.attempts import (
    ONE_EVENT,
    attempt_at,
    failure_of,
    requeues_of,
    whole_of,
    without_answered_requests,
)
from coroner.platforms.slurm.facts import (
    Allocation,
    Failing,
    JobEnded,
    JobFact,
    JobLostNode,
    JobStarted,
    JobSurvived,
    SlurmSubject,
)
from coroner.platforms.slurm.nodes import SlurmLife

POWER_UP_WITHIN = 600  # a job is given its nodes before their instances are launched
_MOST_JOBS = 400  # two for each core of the largest instances
_JOB_HISTORY = 100  # rows, two or three for each attempt


def facts_of_job(job_id: str, lookup: Lookup) -> list[JobFact]:
    """The starts, ends and lost nodes of the jobs that have had the id, oldest first."""
    facts = [fact for kind in (SlurmSubject.JOB, SlurmSubject.LOSSES) for fact in lookup(kind.of(job_id))]
    return sorted(set(only(JobFact, facts)), key=lambda fact: (fact.at, digest(fact)))


def jobs_of(node: SlurmLife, at: float, lookup: Lookup) -> list[JobHit]:
    """The jobs that held the node at the time, and what became of them. A job follows its allocation time."""
    if node.name is None:
        return []
    given = {each.job_id: each.at for each in _allocations(node, at, lookup)}
    losses = {loss.job_id: loss for loss in reversed(node.losses)}
    hits = []
    for job_id in sorted({*given, *losses}, key=lambda job_id: (len(job_id), job_id)):
        loss = losses.get(job_id)
        history = _history(node.group, job_id, lookup, max(at, loss.at) if loss else at)
        if hit := _hit(job_id, given.get(job_id), loss, history, at):
            hits.append(replace(hit, attempt=None) if history.cut else hit)  # its first starts went uncounted
    return hits


def jobs_failed_on(node: SlurmLife, since: float, until: float | None, lookup: Lookup) -> list[JobHit]:
    """The attempts that ended on the node with an error between the times. Running out of memory is a job's own."""
    hits = []
    for given in _allocations(node, until, lookup) if node.name else ():
        history = _history(node.group, given.job_id, lookup, until)
        moved_at = min((each.at for each in only(JobStarted, history) if each.at > given.at), default=inf)
        failure = failure_of(history, given.at, min(moved_at, until or inf))
        if failure and failure.at >= since and failure.how != Failing.OUT_OF_MEMORY:
            attempt = None if history.cut else attempt_at(given.at, history)
            requeued = any(0 <= at - failure.at <= ONE_EVENT for at in requeues_of(history))
            hits.append(JobHit(id=given.job_id, attempt=attempt, fate=Fate.REQUEUED if requeued else Fate.FAILED))
    return hits


def _allocations(node: SlurmLife, until: float | None, lookup: Lookup) -> list[Allocation]:
    subject = SlurmSubject.ALLOCATIONS.of(node.name or "")
    facts = lookup(subject, since=node.since - POWER_UP_WITHIN, until=until, last=_MOST_JOBS)
    return [each for each in only(Allocation, facts) if each.group == node.group]


def _history(group: str, job_id: str, lookup: Lookup, until: float | None) -> Found:
    """The job's facts. An array or a heterogeneous job is cancelled under its own id, and not its parts'."""

    def wanted(fact: Fact) -> bool:
        return isinstance(fact, JobFact) and fact.group == group

    def read(name: str) -> Found:
        # A little further, for the outcome of a request to kill it.
        return stretch_of(
            SlurmSubject.JOB.of(name), lookup, wanted, None, until and until + ONE_EVENT, rows=_JOB_HISTORY
        )

    own, whole = read(job_id), whole_of(job_id)
    if whole == job_id:
        return own
    return own.holding([*own, *(fact for fact in read(whole) if isinstance(fact, JobEnded | JobSurvived))])


def _hit(job_id: str, given: float | None, loss: JobLostNode | None, history: list[Fact], at: float) -> JobHit | None:
    starts = sorted({start.at for start in only(JobStarted, history)})
    if loss:
        started = [start for start in starts if start <= loss.at]
        if started and started[-1] > at:  # it was given the name after this life
            return None
        return JobHit(id=job_id, attempt=attempt_at(loss.at, history), fate=loss.fate)
    if given is None or any(given <= end.at <= at for end in only(JobEnded, without_answered_requests(history))):
        return None
    if any(given < start <= at for start in starts):
        return None
    return JobHit(id=job_id, attempt=attempt_at(given, history), fate=Fate.RUNNING)
