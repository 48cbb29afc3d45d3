"""Which case, if any, an attempt was caught in. Node names and job ids are reused, so time decides."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from coroner.jobs.zones import MOST_OFFSET, ZONE_STEP, shifted
from coroner.model.base import epoch
from coroner.model.cases import Case, Fault
from coroner.model.causes import SICKNESSES, TROUBLED, Cause, Fate
from coroner.model.events import DetailType
from coroner.model.identifiers import hostname_of
from coroner.model.jobs import Attempt, Status

LOST_NODE = frozenset({"NODE_FAIL", "BOOT_FAIL"})
"""The states in which Slurm itself says that a node failed."""

CLOCK_SLACK = 60
NOTICE = 120
"""A job can fail this long before its node's death is dated: Spot's warning, or a shutdown."""
REPLACEMENT = 900
"""A node that Slurm gave up on, or that is only sick, is terminated within this long."""

_MAY_LOSE_NODE = LOST_NODE | {"REQUEUED", "REQUEUE_HOLD", "RESIZING"}
_HARM = (Fate.REQUEUED, Fate.KILLED, Fate.SHRUNK)


@dataclass(frozen=True)
class CaseMatch:
    case: Case
    node: str | None
    named: bool
    """The scheduler's own log says that this case hit this job."""
    fault: Fault | None = None
    """What was wrong with the node when the job ended, whatever became of the node since."""


def is_troubled(attempt: Attempt) -> bool:
    """Whether the attempt has anything to explain."""
    if attempt.status in (Status.FAILED, Status.CANCELLED) or attempt.state in ("REQUEUED", "REQUEUE_HOLD"):
        return True
    return attempt.state == "RESIZING" and attempt.ended is not None


def suspect_nodes(attempt: Attempt) -> tuple[str, ...]:
    return (attempt.failed_node,) if attempt.failed_node else attempt.nodes


def names_of(case: Case) -> set[str]:
    """The names that a scheduler may give the case's nodes. Accelerator knows host names, such as `ip-10-0-1-7`."""
    names = {name for node in case.verdict.nodes for name in (node.name, node.instance_id) if name}
    if case.instance:
        names.add(case.instance.id)
    if case.instance and case.instance.address:
        names |= {case.instance.address, hostname_of(case.instance.address)}
    return names


def short_name(host: str) -> str:
    return host if host[:1].isdigit() else host.partition(".")[0]


class CaseIndex:
    """Cases by their nodes' names and their jobs' ids, so that each attempt meets only its own."""

    def __init__(self, cases: Iterable[Case]) -> None:
        self._cases = list(cases)
        self._places: dict[str, list[int]] = {}
        for place, case in enumerate(self._cases):
            for key in names_of(case) | {hit.id for hit in case.verdict.jobs}:
                self._places.setdefault(key, []).append(place)

    def candidates(self, attempt: Attempt) -> list[Case]:
        nodes = suspect_nodes(attempt)
        keys = (attempt.id, attempt.raw_id or "", *nodes, *map(short_name, nodes))
        return [self._cases[place] for place in sorted({place for key in keys for place in self._places.get(key, ())})]


def matches(attempt: Attempt, cases: Iterable[Case]) -> list[CaseMatch]:
    """The cases that can explain the attempt, the best match first."""
    found = (match for case in cases if (match := _match(attempt, case)))
    return sorted(
        found, key=lambda match: (not match.named, not match.fault, _rank(match.case), _distance(attempt, match.case))
    )


def matches_in_any_zone(attempt: Attempt, cases: Sequence[Case]) -> list[CaseMatch]:
    """The cases that could explain the attempt, were its times in another zone than they were read in."""
    offsets = sorted(range(-MOST_OFFSET, MOST_OFFSET + 1, ZONE_STEP), key=abs) if cases else []
    found = (match for offset in offsets for match in matches(shifted(attempt, offset), cases))
    return list({(match.case.verdict.case_id, match.named): match for match in found}.values())


def is_named_at_another_time(attempt: Attempt, cases: Iterable[Case]) -> bool:
    """Whether only the times keep a case from explaining a lost node, as when they are read in the wrong zone."""
    timeless = replace(attempt, started=None, ended=None)
    return attempt.state in LOST_NODE and any(_match(timeless, case) and not _match(attempt, case) for case in cases)


def _match(attempt: Attempt, case: Case) -> CaseMatch | None:
    names = names_of(case)
    node = next((node for node in suspect_nodes(attempt) if node in names or short_name(node) in names), None)
    touched = [hit for hit in case.verdict.jobs if hit.id in (attempt.id, attempt.raw_id)]
    hits = [hit for hit in touched if hit.fate in _HARM and attempt.state in _MAY_LOSE_NODE]
    this_attempt = any(hit.attempt in (None, attempt.attempt) for hit in hits)
    unnamed = not any(each.name for each in case.verdict.nodes) or not attempt.nodes
    if not node and not (touched and unnamed):  # the job's id stands in for nodes that its record lacks
        return None
    if not hits and (fault := _fault_under(attempt, case, on_node=bool(node))):
        return CaseMatch(case, node, named=False, fault=fault)
    if (attempt.started or attempt.ended) and case.at:
        if not _in_time(attempt, case, named=this_attempt):
            return None
    elif not this_attempt:
        return None  # with no times, a name alone could be any of the instances that have had it
    if not hits and attempt.state not in LOST_NODE and not _could_kill(attempt, case):
        return None
    return CaseMatch(case, node or next((each.name for each in case.verdict.nodes), None), named=bool(hits))


def _fault_under(attempt: Attempt, case: Case, *, on_node: bool) -> Fault | None:
    """The fault that the node had when the attempt ended on it."""
    end = attempt.ended or (
        attempt.started + attempt.elapsed_seconds if attempt.started and attempt.elapsed_seconds else None
    )
    if end is None or not on_node:
        return next((each for each in _faults(case) if _lists(each, attempt)), None)
    gone_at = case.at if case.detail_type == DetailType.INSTANCE_DIAGNOSED else math.inf
    for fault in reversed(_faults(case)):
        lead = 0 if attempt.status == Status.CANCELLED else fault.lead  # its owner gave up on it, after the fault
        if fault.since - lead <= end <= (fault.until or gone_at) and end >= _launched_at(case):
            return fault
    return None


def _faults(case: Case) -> Sequence[Fault]:
    verdict = case.verdict
    if case.faults is None and case.detail_type == DetailType.INSTANCE_UNHEALTHY and verdict.cause in SICKNESSES:
        return [
            Fault(cause=verdict.cause, action=verdict.action, message=verdict.message, since=case.at, lead=REPLACEMENT)
        ]
    return case.faults or ()


def _lists(fault: Fault, attempt: Attempt) -> bool:
    return any(job.id in (attempt.id, attempt.raw_id) and job.attempt in (None, attempt.attempt) for job in fault.jobs)


def _launched_at(case: Case) -> float:
    return epoch(case.instance.launch_time) if case.instance and case.instance.launch_time else -math.inf


def _in_time(attempt: Attempt, case: Case, *, named: bool) -> bool:
    elapsed = attempt.elapsed_seconds
    start = attempt.started or (attempt.ended or 0) - (REPLACEMENT if elapsed is None else elapsed)
    end = attempt.ended or start + (math.inf if elapsed is None else elapsed)
    if _launched_at(case) > end:
        return False  # the instance that replaced the job's
    if attempt.state in _MAY_LOSE_NODE:
        # A launch case is dated by its latest failure, which may be long after the one that hit this job.
        after = math.inf if named and not case.instance else REPLACEMENT
    elif attempt.status == Status.CANCELLED and attempt.cancelled_by not in ("0", "root"):
        after = 0  # its owner gave up on a job whose node was already dead
    elif case.faults is not None and case.verdict.cause in SICKNESSES:
        # Its faults have their own times. Only its death is left to have failed the job.
        return case.detail_type == DetailType.INSTANCE_DIAGNOSED and start <= case.at <= end + CLOCK_SLACK
    else:
        after = REPLACEMENT if case.verdict.cause in SICKNESSES and attempt.state == "FAILED" else NOTICE
    return start - (CLOCK_SLACK if named or attempt.state in LOST_NODE else 0) <= case.at <= end + after


def _could_kill(attempt: Attempt, case: Case) -> bool:
    """Whether the case can have failed the job: not if its node was scaled down afterwards, or never launched."""
    if case.instance is None and attempt.state not in _MAY_LOSE_NODE:
        return False
    if case.verdict.cause == Cause.REQUESTED:
        return case.at <= (attempt.ended or math.inf)
    return case.verdict.outcome in TROUBLED


def _rank(case: Case) -> tuple[bool, bool]:
    explains = case.verdict.outcome in TROUBLED
    return not explains, case.verdict.cause == Cause.UNKNOWN


def _distance(attempt: Attempt, case: Case) -> float:
    return abs(case.at - (attempt.ended or attempt.started or case.at))
