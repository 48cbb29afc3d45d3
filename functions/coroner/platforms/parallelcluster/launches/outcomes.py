"""Reads each run of a head node: which nodes it launched, which it gave up, and for which of EC2's errors."""

import dataclasses
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress

import msgspec

from coroner.model.base import digest
from coroner.model.events import LaunchRequest
from coroner.model.facts import Fact, only
from coroner.model.identity import Clues
from coroner.model.launches import HoldReason, LaunchFailure, LaunchOutcome, LaunchSuccess, Pool, Retry, ShownTags
from coroner.model.notes import cues_in
from coroner.model.sequences import distinct, natural
from coroner.model.verdicts import Node
from coroner.platforms.ec2.facts import LaunchCall
from coroner.platforms.ec2.launch_messages import types_in, zones_in
from coroner.platforms.ec2.launches import SAME_LAUNCH_WITHIN, calls_in, outcome_of
from coroner.platforms.parallelcluster.launches import facts as lines
from coroner.platforms.parallelcluster.launches.attempts import Ec2Request, LaunchAttempt, attempts_in
from coroner.platforms.parallelcluster.launches.counts import with_counts
from coroner.platforms.parallelcluster.launches.facts import LaunchLine
from coroner.platforms.parallelcluster.launches.failures import UNNAMED, HeadNodeFailure, pool_of
from coroner.platforms.parallelcluster.launches.runs import split_runs
from coroner.platforms.parallelcluster.names import CLUSTER_NAME, cluster_of, identify, parse_node
from coroner.text.hosts import BadHostlist, expand

_JOBS_WITHIN = 60  # the resume file is read just before the run starts
_OWN_FAULTS = ("Exception", "InvalidNodenameError")  # ParallelCluster's codes for what EC2 had no part in


class _Run:
    def __init__(self, written: Sequence[LaunchLine], jobs: dict[str, list[str]], types: dict[str, str]) -> None:
        self.written, self.jobs, self.types = written, jobs, types
        self.attempts = attempts_in(written)
        self.tried: dict[str, list[LaunchAttempt]] = {}
        for attempt in self.attempts:
            for node in attempt.nodes:
                self.tried.setdefault(node, []).append(attempt)
        self.launched = {node: fact.at for fact in only(lines.NodesLaunched, written) for node in fact.nodes}
        self.unfilled = {node: fact for fact in only(lines.NodesUnfilled, written) for node in fact.nodes}
        self.faults = tuple(fact.error for fact in only(lines.RunFailed, written))
        downs = sorted(only(lines.NodesDown, written), key=lambda fact: fact.code is not None)
        self.down = {node: fact for fact in downs for node in fact.nodes}
        self.loop = next(iter(only(lines.LoopEnded, written)), None)
        self.jobs_of: dict[str, list[str]] = {}
        for job_id, nodes in jobs.items():
            for node in nodes:
                self.jobs_of.setdefault(node, []).append(job_id)
        self.lost = self._lost()
        self.job_failures = {job_id: self._job_failure(nodes) for job_id, nodes in jobs.items()}

    def _lost(self) -> set[str]:
        if self.down:
            return set(self.down)
        unfilled = set(self.unfilled).difference(self.launched)
        errors = {
            node: request
            for node, attempts in self.tried.items()
            if node not in self.launched and (request := attempts[-1].failed(node))
        }
        if self.loop is None:  # with no line to conclude, a request that launched some may have launched all
            return unfilled | {node for node, request in errors.items() if request.fatal}
        # A node whose replacement timed out is still awaited, whatever came of this launch.
        return unfilled | set(errors) | set(self.tried).difference(self.loop.nodes)

    def _job_failure(self, nodes: Sequence[str]) -> tuple[str, LaunchAttempt, Ec2Request] | None:
        """The node, attempt and request that failed a job. A job launches all or nothing: one error downs all nodes."""
        if not self.lost.issuperset(nodes):
            return None
        found = [
            (node, attempt, request)
            for node in nodes
            for attempt in self.tried.get(node, [])[-1:]
            if (request := attempt.failed(node))
        ]
        return max(found, key=lambda each: (each[2].fatal, each[1].at), default=None)

    def blame(self, node: str) -> tuple[str, LaunchAttempt | None, Ec2Request | None]:
        """The node in whose compute resource the launch failed, and the request that failed."""
        attempts = self.tried.get(node, [])
        last = attempts[-1] if attempts else None
        own = last.failed(node) if last else None
        if own and own.fatal:
            return node, last, own
        if self.faults and self._failed_apart_from_ec2(node, own):
            return node, None, None
        for job_id in self.jobs_of.get(node, []):
            if (failing := self.job_failures[job_id]) and (failing[2].fatal or not own):
                return failing
        unnamed = [attempt for attempt in self.attempts if not attempt.nodes] if not attempts else []
        for attempt in reversed(attempts or unnamed):
            if request := attempt.failed(node):
                return node, attempt, request
        return node, last, None

    def _failed_apart_from_ec2(self, node: str, failed: Ec2Request | None) -> bool:
        down = self.down.get(node)
        if down and down.code:
            return down.code in _OWN_FAULTS
        return node in self.launched or not failed

    def outcomes(self) -> Iterator[LaunchOutcome]:
        alike: dict[tuple[Pool, LaunchAttempt | None, Ec2Request | None, str | None], list[str]] = {}
        for node in sorted(self.lost, key=natural):
            failing, attempt, request = self.blame(node)
            code = self.down[node].code if node in self.down else None
            alike.setdefault((pool_of(failing), attempt, request, code), []).append(node)
        if not (self.lost or self.launched or self.loop):  # errors, and no line to say for which nodes
            alike = {
                (UNNAMED, each, request, None): []
                for each in self.attempts
                if (request := each.failed()) and request.fatal
            }
        for (pool, attempt, request, code), nodes in alike.items():
            yield self._failure(pool, nodes, attempt, request, code)

        filled: dict[Pool, list[str]] = {}
        for node in sorted(self.launched.keys() - self.lost):
            filled.setdefault(pool_of(node), []).append(node)
        short = {pool for pool, *_ in alike}
        for pool, nodes in filled.items():
            at = max(self.launched[node] for node in nodes)
            yield LaunchSuccess(at=at, pool=pool, label=pool.name, nodes=frozenset(nodes), whole=pool not in short)

    def _failure(
        self, pool: Pool, nodes: list[str], attempt: LaunchAttempt | None, request: Ec2Request | None, code: str | None
    ) -> LaunchFailure:
        last, node = self.written[-1], next(iter(nodes), "")
        conclusion = self.down.get(node) or self.unfilled.get(node)
        # RunInstances gives fewer instances than it was asked for without any error.
        fell_short = bool(attempt and not request and not self.launched.keys().isdisjoint(attempt.nodes))
        faults = () if fell_short else self.faults
        name = parse_node(node)
        static = not self.down and bool(self.loop or (name and name.static))
        job_ids = [job_id for each in nodes for job_id in self.jobs_of.get(each, [])]
        fleet = cluster_of(last.group) or _cluster_in_template(attempt, pool)
        owner = identify(Clues(tags={CLUSTER_NAME: fleet or ""}, node_name=node))
        return HeadNodeFailure(
            at=min((down.at for down in only(lines.NodesDown, self.written)), default=last.at),
            pool=pool,
            retry=Retry.SAME_NODES if static else Retry.GIVEN_UP,
            hold=self._hold_reason(attempt, request),
            fleet=fleet,
            tags=ShownTags(pool=owner.pool_tags),
            group=last.group,
            nodes=tuple(Node(name=each) for each in nodes),
            missing=len(nodes),
            errors=request.errors if request else faults,
            recorded_code=code or (lines.FELL_SHORT if fell_short else None),
            conclusion=conclusion.evidence if conclusion else None,
            requests=tuple(self._described(each, pool) for each in attempt.requests if each.errors) if attempt else (),
            job_ids=distinct(job_ids or [attempt.job_id if attempt else None]),
        )

    def _hold_reason(self, attempt: LaunchAttempt | None, request: Ec2Request | None) -> HoldReason:
        if not (self.down or self.loop):
            return HoldReason.UNFINISHED
        if request is None:
            return HoldReason.NONE if self.faults and not attempt else HoldReason.LINES_MISSING
        return HoldReason.NONE if request.sent and (request.fatal or self.launched) else HoldReason.LINES_MISSING

    def _described(self, request: Ec2Request, pool: Pool) -> LaunchRequest:
        sent, answer = request.sent, next(iter(request.answers), None)
        call = answer or sent
        messages = " ".join(cues_in(error.message) for error in request.errors)
        return LaunchRequest(
            id=answer.request_id if answer else None,
            api=call.api if call else None,
            types=(sent.types if sent else ()) or distinct([self.types.get(pool.name)]) or types_in(messages),
            zones=zones_in(messages),
            caller=self.written[0].launcher if self.written[0].launcher != self.written[0].group else None,
        )


def _cluster_in_template(attempt: LaunchAttempt | None, pool: Pool) -> str | None:
    sent = attempt.requests[0].sent if attempt else None
    cluster, found, _ = ((sent and sent.template) or "").rpartition("-" + pool.name.replace("/", "-"))
    return cluster if found and pool.name else None


def outcomes(facts: Sequence[Fact]) -> list[LaunchOutcome] | None:
    """What came of a head node's launches. Its logs cover boto's silent retries, so calls near them give none."""
    if not (logged := only(LaunchLine, facts)):
        return None
    times, calls = sorted(line.at for line in logged), calls_in(facts)
    return [
        *_with_calls(_outcomes_in_logs(logged), calls),
        *(outcome_of(call) for call in calls if not _near(times, call.at)),
    ]


def _with_calls(outcomes: Sequence[LaunchOutcome], calls: Sequence[LaunchCall]) -> list[LaunchOutcome]:
    """The outcomes, with the zones and the caller that CloudTrail knows of each request."""
    by_id = {call.request_id: call for call in sorted(calls, key=digest) if call.request_id}

    def with_call(request: LaunchRequest) -> LaunchRequest:
        call = by_id.get(request.id or "")
        if call is None:
            return request
        types, zones = distinct([*request.types, *call.types]), distinct([*request.zones, *call.zones])
        return msgspec.structs.replace(request, types=types, zones=zones, caller=call.caller or request.caller)

    return [
        dataclasses.replace(each, requests=tuple(map(with_call, each.requests)))
        if by_id and isinstance(each, LaunchFailure)
        else each
        for each in outcomes
    ]


def _near(times: Sequence[float], at: float) -> bool:
    index = bisect_left(times, at - SAME_LAUNCH_WITHIN)
    return index < len(times) and times[index] <= at + SAME_LAUNCH_WITHIN


def _outcomes_in_logs(facts: Sequence[LaunchLine]) -> list[LaunchOutcome]:
    files = sorted(set(only(lines.JobsWaiting, facts)), key=lambda fact: (fact.at, fact.jobs))
    listings = sorted(only(lines.ResourcesListed, facts), key=lambda fact: (fact.at, fact.types))
    types = dict(pair for listing in listings for pair in listing.types)
    outcomes = [each for run in split_runs(facts) for each in _Run(run, _jobs(run, files), types).outcomes()]
    return with_counts(outcomes, only(lines.NodesCounted, facts))


def _jobs(run: Sequence[LaunchLine], files: Sequence[lines.JobsWaiting]) -> dict[str, list[str]]:
    """The nodes that each job of the run waits for."""
    first = run[0]
    named = {node for fact in only(lines.NodesLine, run) for node in fact.nodes}
    start, end = (bisect_right(files, at, key=lambda fact: fact.at) for at in (first.at - _JOBS_WITHIN, first.at))
    for file in reversed(files[start:end]):
        jobs = {}
        for job_id, hosts in file.jobs if (file.process, file.stream) == (first.process, first.stream) else ():
            with suppress(BadHostlist):
                jobs[job_id] = expand(hosts)
        if any(named.intersection(nodes) for nodes in jobs.values()):
            return jobs
    return {}
