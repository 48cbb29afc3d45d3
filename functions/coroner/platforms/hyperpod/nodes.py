"""A HyperPod node's life. It runs in SageMaker's account, so all that is known of it comes from here."""

import re
from collections.abc import Iterator, Sequence
from math import inf

from coroner.model.access import Access
from coroner.model.facts import Fact, only
from coroner.model.findings import Evidence
from coroner.model.instance_facts import HardwareLine
from coroner.model.lifecycle import (
    Ended,
    Intent,
    Joined,
    Launched,
    LifeFacts,
    NodeReport,
    NotJoined,
    Question,
    Rebooted,
    Unhealthy,
)
from coroner.model.settings import Waits
from coroner.model.statements import Checked, Speaker, checked_events, names_in

LOG_GROUPS = "/aws/sagemaker/Clusters/"
LOG_GROUP = re.compile(rf"{LOG_GROUPS}([\w-]+)/(\w+)")
SCRIPTS, AGENT = "LifecycleConfig", "SagemakerHealthMonitoringAgent"
CLUSTER, CLUSTER_ID, GROUP = "hyperpod:cluster", "hyperpod:cluster-id", "hyperpod:instance-group"
"""No instance has these tags. They carry the names that events and streams give."""
DESCRIBE_NODE = "sagemaker:DescribeClusterNode"
_LONGEST_BOOTSTRAP = 4 * 3600

HYPERPOD = Speaker(
    "hyperpod",
    {
        "started": (Launched(text="Began its lifecycle scripts", join_deadline=_LONGEST_BOOTSTRAP),),
        "succeeded": (Joined(text="Finished its lifecycle scripts"),),
        "scripts-failed": (Unhealthy(rule="lifecycle-script-failed", counts_after_death=inf), NotJoined()),
        "not-provisioned": (Unhealthy(rule="hyperpod-not-provisioned", counts_after_death=inf), NotJoined()),
        "accelerator-fault": (Unhealthy(rule="hyperpod-accelerator-fault"),),
        "fault": (Unhealthy(rule="hyperpod-fault"),),
        "recovered": (Joined(text="Healthy again"), Rebooted()),
        "gone": (Ended(intent=Intent.VANISHED, text="No longer in its cluster"),),
    },
)
_FAULTS = ("accelerator-fault", "fault")


def lifecycle(life: LifeFacts) -> NodeReport | None:
    said, lines = HYPERPOD.said(life), [each for each in only(HardwareLine, life.facts) if LOG_GROUP.match(each.group)]
    if not (said or lines):
        return None
    names = {
        key: value for line in lines[:1] for key, value in names_of(line.group, line.evidence.origin).items() if value
    }
    names |= names_in(said)
    # An update of the cluster's software runs the scripts again, on a new root volume.
    starts = [each.at for each in said if each.kind == "started"]
    began = starts[-1] if len(starts) > 1 else 0
    well_at = max([began, *(each.at for each in said if each.kind == "recovered")])
    standing = [each for each in said if each.at >= (well_at if each.kind in _FAULTS else began)]
    events = [each for each in (*HYPERPOD.events(standing), *checked_events(life)) if each.at >= began]
    events += [Rebooted(at=began)] if began else []
    is_sick = any(isinstance(each, Unhealthy) for each in events) or any(line.at > well_at for line in lines)
    is_awaited = bool(starts) and not any(isinstance(each, Joined) for each in events)

    def due(waits: Waits) -> float:
        heard = max(each.at for each in (*said, *lines))
        last = max([heard, *(each.at for each in only(Checked, life.facts))])
        return last + max(waits.slow_retry, (last - heard) / 4)

    cluster, group = names.get(CLUSTER), names.get(GROUP)
    replace = f"aws sagemaker batch-replace-cluster-nodes --cluster-name {cluster} --node-ids {life.instance_id}"
    rules = ("life-stuck", "hyperpod-fault", "hyperpod-accelerator-fault", *(line.rule for line in lines if line.rule))
    return NodeReport(
        events=events,
        tags=names,
        outside_ec2=True,
        logs_follow=True,
        log_group=f"{LOG_GROUPS}{cluster}/{names[CLUSTER_ID]}" if CLUSTER_ID in names else None,
        stream_prefix=f"{SCRIPTS}/{group}/{life.instance_id}" if group else None,
        other_prefixes=(f"{AGENT}/{group}/{life.instance_id}",) if group else (),
        # No event is known to tell that a node has gone.
        question=Question(due, _ask) if cluster and life.died_at is None and (is_sick or is_awaited) else None,
        advice=dict.fromkeys(rules, f"To have HyperPod replace it: `{replace}`.") if life.died_at is None else {},
    )


def names_of(log_group: str, stream: str) -> dict[str, str | None]:
    found, parts = LOG_GROUP.fullmatch(log_group), stream.split("/")
    return {CLUSTER: found and found[1], CLUSTER_ID: found and found[2], GROUP: parts[-2] if len(parts) > 2 else None}


def _ask(lives: Sequence[LifeFacts], access: Access) -> Iterator[Fact]:
    for life in lives:
        report = lifecycle(life) or NodeReport()
        reply = access.ask(DESCRIBE_NODE, ClusterName=report.tags[CLUSTER], NodeId=life.instance_id)
        status = reply and reply["NodeDetails"].get("InstanceStatus", {}).get("Status")
        if reply == {} or status == "NotFound":
            evidence = Evidence(origin="DescribeClusterNode", text="the cluster no longer has the node")
            yield HYPERPOD.says(access.now(), life.instance_id, "gone", evidence)
        else:
            is_new = not any(isinstance(each, Joined | Unhealthy) for each in report.events)
            yield Checked(
                at=access.now(), instance_id=life.instance_id, joined=(is_new and status == "Running") or None
            )
