"""What PCS says of a node, in the core's words. Slurm's platform says the rest."""

from collections.abc import Sequence
from functools import cache
from math import inf

from coroner.model.causes import Fate
from coroner.model.facts import only
from coroner.model.lifecycle import (
    Ended,
    Intent,
    Joined,
    LifeEvent,
    LifeFacts,
    NodeReport,
    NotJoined,
    Unhealthy,
    WorkLost,
)
from coroner.model.statements import Speaker, Statement, names_in
from coroner.model.verdicts import JobHit
from coroner.platforms.slurm.facts import Binding, MessageKind
from coroner.platforms.slurm.jobs import jobs_of
from coroner.platforms.slurm.lifecycle import translated
from coroner.platforms.slurm.nodes import NOTICED_WITHIN, node_of

CLUSTER, GROUP = "aws:pcs:cluster-id", "aws:pcs:compute-node-group-id"
MANAGER = "pcs"
JOB_FAILED, JOB, NODE = "job-failed", "job", "node"

SERVICE = Speaker(
    MANAGER,
    {
        "active": (Joined(text="Finished its bootstrap"),),
        "to-update": (LifeEvent(),),
        "to-maintain": (LifeEvent(),),
        "status-check": (Unhealthy(rule="pcs-status-check"),),
        "idle": (
            Ended(intent=Intent.SCALE_DOWN, rule="pcs-idle"),
            Ended(intent=Intent.REPLACED, rule="pcs-powered-down"),
        ),
        "unhealthy": (Unhealthy(counts_after_death=inf), Ended(intent=Intent.REPLACED, rule="pcs-unhealthy")),
        "bootstrap-failed": (
            Unhealthy(rule="pcs-gave-up", counts_after_death=inf),
            NotJoined(),
            Ended(intent=Intent.FAILED),
        ),
        "vanished": (Ended(intent=Intent.VANISHED),),
        "replaced": (Ended(intent=Intent.REQUESTED, rule="pcs-replaced"),),
        "deleted": (Ended(intent=Intent.REQUESTED, rule="pcs-group-deleted"),),
        JOB_FAILED: (LifeEvent(),),
        "other": (LifeEvent(),),
    },
)
_MEANINGS: dict[MessageKind, LifeEvent] = {MessageKind.GPU_CHECK: Unhealthy(rule="pcs-health-check")}


def lifecycle(life: LifeFacts) -> NodeReport | None:
    said = SERVICE.said(life)
    node = node_of(life) if any(each.manager == MANAGER for each in only(Binding, life.facts)) else None
    if not (said or node):
        return None
    back_at = max((each.at for each in (node.messages_of(MessageKind.REBOOTED) if node else ())), default=0)
    faults = [each for each in (translated(node, _MEANINGS) if node else ()) if each.at > back_at]
    events = [*SERVICE.events(said), *faults, *(lost := _jobs_lost(said, life))]

    @cache
    def jobs_at(at: float) -> list[JobHit]:
        logged = jobs_of(node, at, life.lookup) if node else []
        known = {each.id for each in logged if each.fate != Fate.RUNNING}
        recorded = {each.job_id: JobHit(id=each.job_id, fate=each.fate) for each in lost if each.job_id not in known}
        return [*(each for each in logged if each.id not in recorded), *recorded.values()]

    if life.died_at is not None:
        events += [
            Ended(at=life.died_at, intent=Intent.MAINTENANCE, rule="life-maintenance", evidence=(each.evidence,))
            for each in said
            if each.kind == "to-maintain"
        ]
    names = names_in(said) or {CLUSTER: node.group if node else ""}
    return NodeReport(events=events, tags=names, name=names.get(NODE), jobs_at=jobs_at)


def _jobs_lost(said: Sequence[Statement], life: LifeFacts) -> list[WorkLost]:
    """A job's record names all its nodes. It is put down to one that ended then, and not for being idle."""
    if life.died_at is None or any(each.kind == "idle" for each in said):
        return []
    return [
        WorkLost(at=each.at, job_id=dict(each.names)[JOB], fate=Fate.FAILED, evidence=(each.evidence,))
        for each in said
        if each.kind == JOB_FAILED and abs(each.at - life.died_at) <= NOTICED_WITHIN
    ]
