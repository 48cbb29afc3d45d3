"""Writes the verdict on one streak of failed launches."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter

import msgspec

from coroner.cases.launches import Streak
from coroner.diagnosis.choose import pick_root
from coroner.diagnosis.launch_causes import LaunchCauses
from coroner.diagnosis.setup import Setup
from coroner.model.base import iso
from coroner.model.cases import Case
from coroner.model.causes import Fate
from coroner.model.events import DetailType, LaunchRequest
from coroner.model.facts import Lookup
from coroner.model.failure_types import failure_type_of
from coroner.model.findings import Finding
from coroner.model.instance_facts import SavedRead
from coroner.model.launches import CAPACITY, LaunchFailure, LaunchOutcome, LaunchSuccess, Retry
from coroner.model.sequences import distinct, natural
from coroner.model.verdicts import JobHit, Node, verdict_of

_LATELY = 3600
_MOST_POOLS = 5
_MOST_REQUESTS = 200  # the newest; a node that is retried makes one a minute for as long as it fails
_MOST_LOOKUPS = 100


@dataclass(frozen=True)
class LaunchJudge:
    subject: str
    setup: Setup
    saved: Sequence[SavedRead]
    outcomes: Sequence[LaunchOutcome]
    lookup: Lookup

    @cached_property
    def causes(self) -> LaunchCauses:
        return LaunchCauses(self.setup.catalogue)

    @cached_property
    def successes(self) -> list[LaunchSuccess]:
        return [outcome for outcome in self.outcomes if isinstance(outcome, LaunchSuccess)]

    def case(self, streak: Streak, case_id: str, *, began: float, final: bool, earlier: Case | None) -> Case:
        """`earlier` is the case as it stood, if it began before the facts that were read."""
        failures = streak.failures
        newest = max(reversed(failures), key=lambda failure: (bool(failure.errors), failure.at))
        finding = self.causes.finding(newest)
        if read := [each for read in self.saved if read.reading and (each := read.reading.at_its_end)]:
            finding = pick_root([finding, *read], self.setup.catalogue) or finding
        code = finding.error_code
        nodes = {*(node for failure in failures for node in failure.nodes), *(earlier.verdict.nodes if earlier else ())}
        if self.made_good(streak, began):
            finding = self._recovery(streak, finding)
        else:
            finding = msgspec.structs.replace(
                finding, remedy=" ".join([finding.remedy, *self._outlook(streak, finding)])
            )
        verdict = verdict_of(
            finding,
            case_id=case_id,
            rule_set=self.setup.catalogue.hash,
            final=final,
            nodes=sorted(nodes, key=_by_name),
            jobs=self._jobs(failures, earlier),
            pcluster_failure_type=failure_type_of(code).value if code else None,
        )
        counts = len(nodes), earlier.verdict.node_count if earlier else 0, *(each.missing for each in failures)
        return Case(
            subject=self.subject,
            detail_type=DetailType.LAUNCH_FAILED,
            at=streak.last,
            cluster_name=_fleet(failures),
            queue=streak.pool.queue or next(iter(distinct(failure.queue for failure in failures)), None),
            verdict=msgspec.structs.replace(verdict, node_count=max(counts)),
            requests=_requests(failures, earlier),
            nodes_wanted=_nodes_wanted(failures),
        )

    def made_good(self, streak: Streak, began: float) -> bool:
        """Whether a retry or another pool soon brought what was asked for, with no node given up."""
        retried = all(failure.retry is not Retry.GIVEN_UP for failure in streak.failures)
        return bool(retried and streak.success and streak.success.at - began <= self.setup.settings.waits.launch_quiet)

    def _recovery(self, streak: Streak, was: Finding) -> Finding:
        pool = streak.success.label if streak.success else None
        finding = self.setup.catalogue.finding(
            "launch-made-good", was.evidence, was=was.error_code or was.cause, pool=pool
        )
        return msgspec.structs.replace(finding, symptoms=(was.cause,))

    def _outlook(self, streak: Streak, finding: Finding) -> list[str]:
        """Sentences on what the platform made of it, what it does next, and where there was room."""
        said = streak.failures[-1].remarks(finding, self.lookup, still_failing=streak.success is None)
        if streak.success:
            said.append(f"A launch succeeded again at {iso(streak.success.at)}.")
        if finding.cause in CAPACITY:
            pools = self._launched_lately(streak)
            said.append(
                f"Launched in the last hour: {', '.join(pools)}." if pools else "No other pool launched lately."
            )
        return said

    def _launched_lately(self, streak: Streak) -> tuple[str, ...]:
        last = streak.failures[-1]
        start, end = (bisect_left(self.successes, last.at + side, key=attrgetter("at")) for side in (-_LATELY, _LATELY))
        return distinct(
            success.label
            for success in reversed(self.successes[start:end])
            if (success.fleet == last.fleet if last.retry is Retry.CALLER else success.pool != last.pool)
        )[:_MOST_POOLS]

    def _jobs(self, failures: Sequence[LaunchFailure], earlier: Case | None) -> list[JobHit]:
        ids = {job_id for failure in failures for job_id in failure.job_ids}
        ids.update(job.id for job in (earlier.verdict.jobs if earlier else ()))
        unknown = [
            (each, node)
            for each in failures
            if each.retry is Retry.GIVEN_UP and not each.job_ids
            for node in each.nodes
        ]
        ids.update(
            job for failure, node in unknown[:_MOST_LOOKUPS] for job in failure.jobs_waiting_for(node, self.lookup)
        )
        return [JobHit(id=job_id, fate=Fate.DELAYED) for job_id in sorted(ids, key=natural)]


def _nodes_wanted(failures: Sequence[LaunchFailure]) -> int:
    """By each job's latest request."""
    jobs, nodes = set[str](), set[Node]()
    for each in reversed(failures):
        if jobs.isdisjoint(each.job_ids):
            jobs.update(each.job_ids)
            nodes.update(each.nodes)
    return max(len(nodes), *(each.missing for each in failures))


def _by_name(node: Node) -> tuple[str, int, str]:
    return natural(node.name or node.instance_id or "")


def _fleet(failures: Sequence[LaunchFailure]) -> str | None:
    """The fleet's name. One source may know only the pool's, where another knows the cluster's."""
    fleets = distinct(failure.fleet for failure in failures)
    return min(fleets, key=lambda fleet: fleet == failures[0].pool.name, default=None)


def _requests(failures: Sequence[LaunchFailure], earlier: Case | None) -> tuple[LaunchRequest, ...]:
    """The newest first, since events keep only the first hundred."""
    heard = [request for failure in reversed(failures) for request in reversed(failure.requests)]
    by_id: dict[object, LaunchRequest] = {}
    for request in [*heard, *(earlier.requests if earlier else ())]:
        by_id.setdefault(request.id or request, request)
    return tuple(by_id.values())[:_MOST_REQUESTS]
