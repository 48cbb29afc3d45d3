"""Was it the code or the node, and will resubmitting help?"""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from coroner.jobs.case_matches import LOST_NODE, CaseMatch, is_troubled, matches, matches_in_any_zone
from coroner.model.cases import Case
from coroner.model.causes import Action, Cause
from coroner.model.jobs import Attempt, Blame, Explanation, Scheduler, Status

_NODE_BLAME = {
    Cause.OUT_OF_MEMORY: Blame.JOB,
    Cause.DISK_FULL: Blame.UNKNOWN,  # jobs fill disks, and so do logs
    Cause.REQUESTED: Blame.USER,
}
_FAILS_AGAIN = (Action.FIX_CONFIGURATION, Action.RAISE_QUOTA)
_WHICH_CLUSTER = "Nodes of that name failed in several clusters; name this job's with --cluster."
_WHICH_ZONE = "{node} failed within a day of it, but its times name no zone; give the cluster's with --timezone."
_BY_STATE = {
    "OUT_OF_MEMORY": (Blame.JOB, False, "It used more memory than it asked for."),
    "TIMEOUT": (Blame.JOB, False, "It reached its time limit."),
    "DEADLINE": (Blame.JOB, False, "It could not finish before its deadline."),
    "PREEMPTED": (Blame.INFRASTRUCTURE, True, "The scheduler gave its nodes to other work."),
    "NODE_FAIL": (Blame.INFRASTRUCTURE, True, "A node failed under it; no verdict says why."),
    "BOOT_FAIL": (Blame.INFRASTRUCTURE, True, "A node did not come up for it; no verdict says why."),
    "LAUNCH_FAILED": (Blame.INFRASTRUCTURE, True, "Slurm could not start it on its node."),
    "REVOKED": (Blame.UNKNOWN, False, "Another cluster of the federation took it."),
    "REQUEUED": (Blame.UNKNOWN, False, "It went back to the queue, and no node is known to have failed under it."),
    "REQUEUE_HOLD": (Blame.UNKNOWN, False, "It went back to the queue, where it is held."),
}


def explain(attempt: Attempt, cases: Sequence[Case]) -> Explanation | None:
    """The blame for the attempt, or None for one that finished or is under way."""
    if not is_troubled(attempt):
        return None
    cases = [] if _ran_out_of_memory(attempt) else cases
    possible = matches_in_any_zone(attempt, cases) if attempt.zone_guessed else []
    found = [match for match in possible if match.named] if attempt.zone_guessed else matches(attempt, cases)
    clusters = {match.case.cluster_name for match in found} - {None}
    if len(clusters) > 1 and attempt.cluster in clusters:
        found, clusters = [match for match in found if match.case.cluster_name == attempt.cluster], set()
    if found and len(clusters) < 2:
        explanation = _by_verdict(attempt, found[0])
    elif attempt.state == "RESIZING":
        return None  # jobs also shrink on purpose
    else:
        explanation = _by_record(attempt)
    if len(clusters) > 1:
        explanation = _withheld(attempt, explanation, _WHICH_CLUSTER)
    elif possible and not found:
        explanation = _withheld(attempt, explanation, _WHICH_ZONE.format(node=possible[0].node))
    if attempt.requeued or attempt.status in (Status.SUBMITTED, Status.RUNNING):
        goes_on = "It went on without the node." if attempt.state == "RESIZING" else "Slurm requeued it."
        message = explanation.message if "the queue" in explanation.message else f"{explanation.message} {goes_on}"
        explanation = replace(explanation, resubmit=False, message=message)
    return replace(explanation, core_hours_lost=_core_hours(attempt))


def _withheld(attempt: Attempt, explanation: Explanation, why: str) -> Explanation:
    blame = Blame.INFRASTRUCTURE if attempt.state in LOST_NODE else Blame.UNKNOWN
    return replace(explanation, blame=blame, message=why)


def _ran_out_of_memory(attempt: Attempt) -> bool:
    step = attempt.failed_step
    return attempt.state == "OUT_OF_MEMORY" or (
        attempt.state == "FAILED" and bool(step and step.state == "OUT_OF_MEMORY")
    )


def _by_verdict(attempt: Attempt, match: CaseMatch) -> Explanation:
    verdict = match.fault or match.case.verdict
    blame = _NODE_BLAME.get(verdict.cause, Blame.INFRASTRUCTURE)
    return Explanation(
        blame=blame,
        resubmit=blame in (Blame.INFRASTRUCTURE, Blame.USER) and verdict.action not in _FAILS_AGAIN,
        message=f"{match.node}: {verdict.message}" if match.node else verdict.message,
        node=match.node,
        cause=verdict.cause,
        action=verdict.action,
        case_id=match.case.verdict.case_id,
    )


def _by_record(attempt: Attempt) -> Explanation:
    state = "OUT_OF_MEMORY" if _ran_out_of_memory(attempt) else attempt.state
    if state in _BY_STATE:
        blame, resubmit, message = _BY_STATE[state]
    elif attempt.status == Status.CANCELLED:
        blame, resubmit, message = _cancelled(attempt)
    else:
        blame, resubmit, message = _failed(attempt)
    node = attempt.failed_node or (attempt.nodes[0] if state in LOST_NODE and len(attempt.nodes) == 1 else None)
    return Explanation(blame=blame, resubmit=resubmit, message=message, node=node)


def _cancelled(attempt: Attempt) -> tuple[Blame, bool, str]:
    if attempt.cancelled_by in ("0", "root") and attempt.user != "root":
        return Blame.UNKNOWN, False, "Root cancelled it: an administrator, or Slurm itself."
    who = f"User {attempt.cancelled_by}" if attempt.cancelled_by else "Somebody"
    return Blame.USER, False, f"{who} cancelled it."


def _failed(attempt: Attempt) -> tuple[Blame, bool, str]:
    step = attempt.failed_step
    if step and step.state in LOST_NODE:
        return Blame.INFRASTRUCTURE, True, f"A node failed under step {step.id}; no verdict says why."
    if attempt.scheduler == Scheduler.GLOBUS_COMPUTE:
        return Blame.UNKNOWN, False, "The task failed before it had a Slurm job."
    how = "It failed"
    if attempt.signal:
        how = f"Signal {attempt.signal} ended it"
    elif attempt.exit_code:
        how = f"It exited with status {attempt.exit_code}"
    if not attempt.nodes or not (attempt.started or attempt.ended):
        # A program that exits by itself had a live node; one that was killed may not have.
        killed = attempt.signal or not attempt.exit_code or attempt.exit_code in (137, 143)
        return Blame.UNKNOWN if killed else Blame.JOB, False, f"{how}; its record lacks the nodes or times to check."
    return Blame.JOB, False, f"{how}, and no node is known to have failed under it."


def _core_hours(attempt: Attempt) -> float | None:
    if attempt.state == "RESIZING":
        return 0.0
    if attempt.elapsed_seconds is None or attempt.cores is None:
        return None
    return round(attempt.cores * attempt.elapsed_seconds / 3600, 3)


@dataclass
class Loss:
    blame: Blame
    cause: str
    """The node's cause, or else the job's state."""
    attempts: int = 0
    core_hours: float = 0
    unmeasured: int = 0


class Losses:
    """Adds up what was lost, by blame and cause."""

    def __init__(self) -> None:
        self._losses: dict[tuple[Blame, str], Loss] = {}

    def add(self, attempt: Attempt) -> None:
        if explanation := attempt.explanation:
            key = explanation.blame, explanation.cause or attempt.state or "unknown"
            loss = self._losses.setdefault(key, Loss(*key))
            loss.attempts += 1
            loss.core_hours += explanation.core_hours_lost or 0
            loss.unmeasured += explanation.core_hours_lost is None

    def largest_first(self) -> list[Loss]:
        return sorted(self._losses.values(), key=lambda loss: (-loss.core_hours, -loss.attempts, loss.cause))
