"""Finds the stored cases that may have hit a job: from its nodes' names to their instances, and on to their cases."""

from functools import cache

from coroner.jobs.case_matches import CLOCK_SLACK, LOST_NODE, REPLACEMENT, matches, short_name, suspect_nodes
from coroner.model.cases import Case
from coroner.model.events import DetailType
from coroner.model.facts import only
from coroner.model.identifiers import INSTANCE_ID, address_in
from coroner.model.instance_facts import faulted
from coroner.model.jobs import Attempt, Scheduler
from coroner.model.subjects import Subject
from coroner.platforms.slurm.facts import JobLostNode
from coroner.platforms.slurm.holders import LAST_HOLDERS, bindings_of, holders_of
from coroner.platforms.slurm.jobs import facts_of_job
from coroner.storage.cases import cases_of, summaries
from coroner.workflows.context import Context

_HOUR = 3600


class StoredCases:
    """It remembers what it has read, since the jobs of one run share their nodes."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._launchers: set[str] = set()
        self._listed_since = context.now() + CLOCK_SLACK
        self._holders = cache(self._read_holders)
        self._cases = cache(lambda subject: cases_of(context.store, subject))

    def candidates(self, attempt: Attempt) -> list[Case]:
        each = self._context.ports.runtime.each
        facts = facts_of_job(attempt.id, self._context.facts.lookup) if attempt.scheduler == Scheduler.SLURM else []
        losses = only(JobLostNode, facts)
        end = attempt.ended or self._context.now()
        node_times = {(node, _hour_after(end)) for node in suspect_nodes(attempt)}
        node_times |= {(loss.name, _hour_after(loss.at)) for loss in losses}
        holders = each(lambda node_time: self._holders(*node_time), sorted(node_times))
        subjects = {Subject.INSTANCE.of(instance) for instances in holders for instance in instances}
        found = [case for cases in each(self._cases, sorted(subjects)) for case in cases]
        since = attempt.submitted or attempt.started or min((loss.at for loss in losses), default=None)
        if since and (losses or attempt.state in LOST_NODE) and not matches(attempt, found):
            found += self._failed_launches(since)  # the node may never have had an instance
        return found

    def _failed_launches(self, since: float) -> list[Case]:
        """The launch cases since the time. They are filed by launcher, which no job names, so the listing is read."""
        if since < self._listed_since:
            listed = summaries(self._context.store, since, self._listed_since)
            self._launchers |= {each.subject for each in listed if each.detail_type == DetailType.LAUNCH_FAILED}
            self._listed_since = since
        return [case for subject in sorted(self._launchers) for case in self._cases(subject)]

    def _read_holders(self, node: str, until: int) -> set[str]:
        name, lookup = short_name(node), self._context.facts.lookup
        if INSTANCE_ID.fullmatch(name):
            return {name}
        if address := address_in(name):
            return set(holders_of(address, lookup, until=until, last=LAST_HOLDERS))
        # One that is older than the install has no binding, and gave its name only with its fault.
        bound = {each.instance_id for each in bindings_of(node, lookup, until=until, last=LAST_HOLDERS)}
        return bound | {each.instance_id for each in faulted(node, lookup, until)}


def _hour_after(at: float) -> int:
    """A whole hour late enough for a binding that was first logged when the node was terminated."""
    return int(at + REPLACEMENT) // _HOUR * _HOUR + _HOUR
