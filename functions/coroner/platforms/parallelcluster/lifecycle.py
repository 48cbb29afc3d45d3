"""What clustermgtd, computemgtd and a node's own reports say of it, in the core's words."""

from collections.abc import Iterator
from math import inf

from msgspec.structs import replace

from coroner.model.facts import Lookup, only
from coroner.model.findings import Evidence
from coroner.model.identifiers import hostname_of
from coroner.model.lifecycle import Ended, Intent, LifeEvent, LifeFacts, NodeReport, Unhealthy
from coroner.platforms.parallelcluster.cluster.facts import ClusterSubject, TerminationKind, TerminationReason
from coroner.platforms.parallelcluster.names import (
    CLUSTER_GROUPS,
    CLUSTER_NAME,
    COMPUTE_NODE,
    HEAD_NODE,
    LOGIN_NODE,
    NODE_TYPE,
    group_for,
)
from coroner.platforms.slurm.facts import MessageKind, NodeMessage
from coroner.platforms.slurm.lifecycle import translated
from coroner.platforms.slurm.nodes import SlurmLife, node_of

_REASON_WITHIN = 30
_NEAREST_REASONS = 8  # every node of a storm asks, so the answer must not grow with it
_CUSTOM_ACTIONS = {"fetch_and_run -preinstall": "OnNodeStart", "fetch_and_run -postinstall": "OnNodeConfigured"}
_ADVICE = {
    "life-died-in-bootstrap": "Its logs are its cloud-init-output and chef-client streams, and its AMI must be of the "
    "cluster's version of ParallelCluster."
}
_MEANINGS: dict[MessageKind, LifeEvent] = {
    MessageKind.CLUSTER_UPDATE: LifeEvent(),
    MessageKind.SCHEDULED_EVENT: LifeEvent(),
    MessageKind.TERMINATED: LifeEvent(text="The head node asked EC2 to terminate it"),
    MessageKind.STATUS_CHECK: Unhealthy(rule="life-status-check"),
    MessageKind.GPU_CHECK: Unhealthy(rule="life-gpu-check"),
    MessageKind.BOOTSTRAP_ERROR: Unhealthy(rule="life-bootstrap-error", counts_after_death=inf, in_bootstrap=True),
    MessageKind.SCRIPT_ERROR: Unhealthy(rule="life-script-error", counts_after_death=inf, in_bootstrap=True),
    MessageKind.SELF_TERMINATED: Unhealthy(rule="life-self-terminated", counts_after_death=inf),
    MessageKind.INSTANCE_GONE: Ended(intent=Intent.VANISHED),
    MessageKind.DIED_IN_BOOTSTRAP: Ended(intent=Intent.VANISHED, in_bootstrap=True),
}
_ON_PURPOSE = {
    TerminationKind.POWER_DOWN: Ended(intent=Intent.SCALE_DOWN, rule="life-scaled-down"),
    TerminationKind.FLEET_STOP: Ended(intent=Intent.REQUESTED, rule="life-fleet-stopped"),
    TerminationKind.UNASSIGNED: Ended(intent=Intent.REQUESTED, rule="life-unassigned"),
}
_REPLACED_BECAUSE = {
    TerminationKind.UNHEALTHY: "it held the node to be unhealthy",
    TerminationKind.ORPHANED: "no Slurm node stood for it",
    TerminationKind.INACTIVE_PARTITION: "its queue was set inactive",
    TerminationKind.POWER_DOWN: "Slurm powered the node down before it had joined, or under a job",
}


def lifecycle(life: LifeFacts) -> NodeReport:
    if life.tags.get(NODE_TYPE) in (HEAD_NODE, LOGIN_NODE):
        return _of_head_or_login_node(life)
    if (node := node_of(life)) is None or node.manager:
        return NodeReport(logs_follow=life.tags.get(NODE_TYPE) == COMPUTE_NODE)
    events = translated(node, _MEANINGS)
    events += [Ended(at=each.at, intent=Intent.FAILED) for each in node.messages_of(MessageKind.SELF_TERMINATED)]
    for order in node.messages_of(MessageKind.TERMINATED)[:1]:
        events += [replace(ended, at=order.at) for ended in _intents(order, node, life.lookup)]
    if life.died_at is not None and (scheduled := _first_line(node, MessageKind.SCHEDULED_EVENT)):
        events.append(Ended(at=life.died_at, intent=Intent.MAINTENANCE, rule="life-maintenance", evidence=scheduled))
    hostname = node.hostname or (hostname_of(node.address) if node.address else None)
    prefix = f"{hostname}.{life.instance_id}." if hostname else None
    return NodeReport(events=events, stream_prefix=prefix, step_names=_CUSTOM_ACTIONS, advice=_ADVICE)


def _of_head_or_login_node(life: LifeFacts) -> NodeReport:
    """No daemon reports on these. Chef's errors are only in their own streams."""
    cluster, address = life.tags.get(CLUSTER_NAME), life.snapshot.address if life.snapshot else None
    if not (cluster and address and (launched_at := life.launched_at)):
        return NodeReport()
    return NodeReport(
        find_log_group=lambda groups: group_for(cluster, launched_at, groups(f"{CLUSTER_GROUPS}{cluster}-")),
        stream_prefix=f"{hostname_of(address)}.{life.instance_id}.",
        step_names=_CUSTOM_ACTIONS,
    )


def _intents(order: NodeMessage, node: SlurmLife, lookup: Lookup) -> Iterator[Ended]:
    """The intents that the head node may have had in terminating the node. Failures pass through a power-down too."""
    if (why := _reason_for(order, lookup)) is None:
        yield Ended(intent=Intent.PENDING)
        return
    evidence = why.evidence, order.evidence
    if update := _first_line(node, MessageKind.CLUSTER_UPDATE):
        yield Ended(intent=Intent.REQUESTED, rule="life-cluster-updated", evidence=(*update, *evidence))
    if why.reason in _ON_PURPOSE:
        yield replace(_ON_PURPOSE[why.reason], evidence=evidence)
    if why.reason in _REPLACED_BECAUSE:
        yield Ended(
            intent=Intent.REPLACED,
            rule="life-scheduler-terminated",
            evidence=(*_first_line(node, MessageKind.UNHEALTHY), why.evidence),
            particulars={"why": _REPLACED_BECAUSE[why.reason]},
        )


def _first_line(node: SlurmLife, kind: MessageKind) -> tuple[Evidence, ...]:
    return tuple(message.evidence for message in node.messages_of(kind)[:1])


def _reason_for(order: NodeMessage, lookup: Lookup) -> TerminationReason | None:
    subject = ClusterSubject.TERMINATIONS.of(order.group)
    facts = lookup(subject, since=order.at - _REASON_WITHIN, until=order.at, last=_NEAREST_REASONS)
    before = [
        reason
        for reason in only(TerminationReason, facts)
        if reason.evidence.origin == order.evidence.origin and (reason.evidence.line or 0) <= (order.evidence.line or 0)
    ]
    return max(before, key=lambda reason: (reason.at, reason.evidence.line or 0), default=None)
