"""What Slurm says of a node, in the core's words."""

from collections.abc import Mapping
from functools import cache
from math import inf

from msgspec.structs import replace

from coroner.model.facts import only
from coroner.model.lifecycle import Joined, Launched, LifeEvent, LifeFacts, NodeReport, Rebooted, Unhealthy, WorkLost
from coroner.model.logs import LogLine
from coroner.platforms.slurm.facts import JoinsNotLogged, MessageKind
from coroner.platforms.slurm.jobs import jobs_failed_on, jobs_of
from coroner.platforms.slurm.lines import split
from coroner.platforms.slurm.nodes import SAME_LOOP, SlurmLife, node_of

_LONGEST_BOOTSTRAP = 3600
_MEANINGS: dict[MessageKind, LifeEvent] = {
    MessageKind.JOINED: Joined(text="Joined the cluster"),
    MessageKind.REBOOTED: LifeEvent(),
    MessageKind.POWERING_DOWN: LifeEvent(text="Slurm began to power it down"),
    MessageKind.UNHEALTHY: Unhealthy(),
    MessageKind.NOT_RESPONDING: Unhealthy(rule="life-not-responding"),
    MessageKind.BOOTSTRAP_TIMEOUT: Unhealthy(
        rule="life-bootstrap-timeout", counts_after_death=SAME_LOOP, in_bootstrap=True
    ),
    MessageKind.REGISTRATION_FAILED: Unhealthy(rule="life-registration-failed", counts_after_death=inf),
}


def lifecycle(life: LifeFacts) -> NodeReport | None:
    if (node := node_of(life)) is None:
        return None
    events: list[LifeEvent] = []
    if node.bound_at is not None:
        deadline = None if only(JoinsNotLogged, life.facts) else _LONGEST_BOOTSTRAP
        events.append(Launched(at=node.bound_at, text=f"Named {node.name}", join_deadline=deadline))
    events += translated(node, _MEANINGS)
    events += [Rebooted(at=at) for at in node.reboots]
    events += [
        WorkLost(at=each.at, job_id=each.job_id, fate=each.fate, evidence=(each.evidence,)) for each in node.losses
    ]
    update = f"scontrol update NodeName={node.name or 'NODE'}"
    return NodeReport(
        events=events,
        name=node.name,
        address=node.address,
        log_group=None if node.manager else node.group,
        first_aid=(lambda cause: f'{update} State=DRAIN Reason="coroner: {cause}"') if node.name else None,
        advice={"life-stuck": f"`{update} State=POWER_DOWN_FORCE` frees its job now."},
        logs_follow=True,
        jobs_at=cache(lambda at: jobs_of(node, at, life.lookup)),
        jobs_failed=lambda since, until: jobs_failed_on(node, since, until, life.lookup),
    )


def translated(node: SlurmLife, meanings: Mapping[MessageKind, LifeEvent]) -> list[LifeEvent]:
    """An event for each message that has a meaning. One with no words of its own shows in the timeline as logged."""
    return [
        replace(
            meaning,
            at=message.at,
            text=meaning.text or split(LogLine("", "", 0, message.evidence.text)).message,
            evidence=(message.evidence,),
            output=message.output,
            particulars={"particulars": message.particulars},
        )
        for message in node.messages
        if (meaning := meanings.get(message.kind))
    ]
