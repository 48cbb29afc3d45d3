"""What PCS says of a node, in the core's words. Slurm's platform says the rest."""

from math import inf

from coroner.model.facts import only
from coroner.model.lifecycle import Ended, Intent, Joined, LifeEvent, LifeFacts, NodeReport, NotJoined, Unhealthy
from coroner.model.statements import Speaker, names_in
from coroner.platforms.slurm.facts import Binding, MessageKind
from coroner.platforms.slurm.lifecycle import translated
from coroner.platforms.slurm.nodes import node_of

CLUSTER, GROUP = "aws:pcs:cluster-id", "aws:pcs:compute-node-group-id"
MANAGER = "pcs"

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
        "other": (LifeEvent(),),
    },
)
_MEANINGS: dict[MessageKind, LifeEvent] = {MessageKind.GPU_CHECK: Unhealthy(rule="pcs-health-check")}


def lifecycle(life: LifeFacts) -> NodeReport | None:
    said = SERVICE.said(life)
    node = node_of(life) if any(each.manager == MANAGER for each in only(Binding, life.facts)) else None
    if not (said or node):
        return None
    events = [*SERVICE.events(said), *(translated(node, _MEANINGS) if node else ())]
    if life.died_at is not None:
        events += [
            Ended(at=life.died_at, intent=Intent.MAINTENANCE, rule="life-maintenance", evidence=(each.evidence,))
            for each in said
            if each.kind == "to-maintain"
        ]
    return NodeReport(events=events, tags=names_in(said) or {CLUSTER: node.group if node else ""})
