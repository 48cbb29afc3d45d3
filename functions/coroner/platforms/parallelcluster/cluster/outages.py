"""Incidents of a whole cluster: protected mode, and a clustermgtd that has gone silent."""

from collections import Counter
from collections.abc import Iterator, Sequence

from coroner.model.cases import Summary
from coroner.model.causes import TROUBLED, Cause, Outcome, Stage
from coroner.model.incidents import Effect, IncidentKind, Outage
from coroner.model.instance_facts import STOPPING_OR_STOPPED
from coroner.model.platform import OutageWords, Troubles
from coroner.platforms.parallelcluster.cluster.changes import recovery_command
from coroner.platforms.parallelcluster.cluster.state import ClusterState, is_stopped_on_purpose
from coroner.platforms.parallelcluster.names import parse_stream

_LOOK_BACK = 2 * 3600
"""How long before the trouble began its cause may lie."""
_LOOPS = 300


WORDS = {
    IncidentKind.PROTECTED_MODE: OutageWords(
        "{fleet} is in protected mode, after {cause} failures",
        "the cluster is in protected mode",
        "the cluster has left protected mode, or has been deleted",
    ),
    IncidentKind.DAEMON_SILENT: OutageWords(
        "clustermgtd has gone silent in {fleet} ({cause})",
        "clustermgtd has gone silent",
        "clustermgtd is logging again, or the cluster has been put away",
    ),
}


def outages(state: ClusterState, summaries_between: Troubles) -> Iterator[Outage]:
    def around(since: float) -> list[Summary]:
        cases = summaries_between(since - _LOOK_BACK, since + _LOOK_BACK)
        return [each for each in cases if each.cluster_name == state.name and each.outcome in TROUBLED]

    if state.protected_since is not None:
        yield _protected(state, state.protected_since, around(state.protected_since))
    if state.silent_since is not None and not is_stopped_on_purpose(state.fleet_status, state.head_node_state):
        yield _silent(state, state.silent_since, around(state.silent_since))


def _protected(state: ClusterState, since: float, cases: Sequence[Summary]) -> Outage:
    # Protected mode counts failed bootstraps only, and itself terminates the queue's other nodes.
    nodes = [
        each
        for each in cases
        if each.instance and not each.instance.role and each.outcome == Outcome.FAILED
        if each.at >= since - _LOOK_BACK and (not state.protected_queues or each.queue in state.protected_queues)
    ]
    before = [each for each in nodes if each.stage != Stage.RUNTIME and each.cause != Cause.SCHEDULER_TERMINATED]
    counts = Counter(each.cause for each in before)
    cause = max(sorted(counts), key=lambda each: (each != Cause.UNKNOWN, counts[each]), default=Cause.UNKNOWN)
    queues = f" ({', '.join(state.protected_queues)})" if state.protected_queues else ""
    return Outage(
        fleet=state.name,
        kind=IncidentKind.PROTECTED_MODE,
        since=since,
        queues=state.protected_queues,
        cause=cause,
        members=before,
        effects=(Effect(cause=Cause.SCHEDULER_TERMINATED, since=since - _LOOPS, until=since + _LOOPS),),
        message=f"ParallelCluster has disabled the queues whose nodes fail to bootstrap{queues}.",
        remedy=f"Mend the cause, then run `{recovery_command(state.name)}`.",
        evidence=(state.protected_evidence,) if state.protected_evidence else (),
    )


def _silent(state: ClusterState, since: float, cases: Sequence[Summary]) -> Outage:
    head = parse_stream(state.stream or "").instance_id
    members = [each for each in cases if each.instance and each.instance.id == head and each.at >= since - _LOOK_BACK]
    if state.head_node_state in STOPPING_OR_STOPPED:
        remedy = f"Start the head node: `aws ec2 start-instances --instance-ids {head}`."
    else:
        remedy = (
            "On the head node, check free disk and memory, then run `sudo supervisorctl restart clustermgtd`. "
            f"If you cannot log in, run `aws ec2 reboot-instances --instance-ids {head or 'HEAD_NODE'}`."
        )
    return Outage(
        fleet=state.name,
        kind=IncidentKind.DAEMON_SILENT,
        since=since,
        cause=members[-1].cause if members else Cause.HEAD_NODE_UNREACHABLE,
        members=members[-1:],
        effects=(  # computemgtd shuts nodes down, and slurm_resume refuses to launch any
            Effect(cause=Cause.HEAD_NODE_UNREACHABLE, since=since),
            Effect(cause=Cause.SCHEDULER_DAEMON, stage=Stage.LAUNCH, since=since),
        ),
        message="No node is launched or replaced until it is back.",
        remedy=remedy,
    )
