"""The verdict: the same object in events, in storage and from `--json`."""

from collections.abc import Sequence

import msgspec

from coroner.model.base import Record
from coroner.model.baselines import BaselineUsed
from coroner.model.causes import Action, Cause, Confidence, Fate, Outcome, Stage
from coroner.model.findings import Evidence, Finding
from coroner.model.gpus import Gpu
from coroner.model.quotas import Offering, Quota


class Node(Record, frozen=True, kw_only=True):
    """A Slurm node, an instance, or both."""

    name: str | None = None
    instance_id: str | None = None


class JobHit(Record, frozen=True, kw_only=True):
    """A job that a failure touched. Attempts count from 1."""

    id: str
    attempt: int | None = None
    fate: Fate


class Verdict(Record, frozen=True, kw_only=True):
    """Why a case ended as it did. Upsert on `case-id`; the highest revision wins."""

    case_id: str
    revision: int = 1
    final: bool = True
    previous_cause: Cause | None = None
    outcome: Outcome
    cause: Cause
    stage: Stage | None = None
    rule: str | None = None
    rule_set: str
    confidence: Confidence
    message: str
    evidence: tuple[Evidence, ...] = ()
    symptoms: tuple[Cause, ...] = ()
    remedy: str
    action: Action
    fingerprint: str | None = None
    error_code: str | None = None
    pcluster_failure_type: str | None = None
    node_count: int = 0
    nodes: tuple[Node, ...] = ()
    jobs: tuple[JobHit, ...] = ()
    baseline: BaselineUsed | None = None
    gpu: Gpu | None = None
    quotas: tuple[Quota, ...] = ()
    offerings: tuple[Offering, ...] = ()


def verdict_of(
    finding: Finding,
    *,
    case_id: str,
    rule_set: str,
    final: bool = True,
    nodes: Sequence[Node] = (),
    jobs: Sequence[JobHit] = (),
    pcluster_failure_type: str | None = None,
    gpu: Gpu | None = None,
) -> Verdict:
    return Verdict(
        **{name: value for name, value in msgspec.structs.asdict(finding).items() if name in Verdict.__struct_fields__},
        case_id=case_id,
        rule_set=rule_set,
        final=final,
        outcome=finding.cause.outcome,
        pcluster_failure_type=pcluster_failure_type,
        node_count=len(nodes),
        nodes=tuple(nodes),
        jobs=tuple(jobs),
        gpu=gpu,
    )


def seriousness(verdict: Verdict) -> tuple[int, bool, int]:
    """A sort key that puts the most serious verdict first."""
    outcomes = list(Outcome)
    rank = outcomes.index(verdict.outcome) if verdict.outcome in outcomes else 0
    return rank, verdict.cause == Cause.UNKNOWN, -verdict.node_count
