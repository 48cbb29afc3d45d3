"""Whether a node joined, without Kubernetes's API: by Karpenter's tag, or by its node group's health."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from math import inf
from typing import Any

from coroner.model.access import Access
from coroner.model.facts import Fact, only
from coroner.model.findings import Evidence
from coroner.model.identifiers import INSTANCE_ID
from coroner.model.instance_facts import Shutdown, Snapshot
from coroner.model.lifecycle import Joined, LifeEvent, LifeFacts, NotJoined
from coroner.model.settings import Waits
from coroner.model.statements import Checked
from coroner.platforms.eks.names import NODE_CLAIM, NODE_GROUP, NODE_POOL, cluster_in, is_karpenters

DESCRIBE_GROUP = "eks:DescribeNodegroup"
_ENDED_AFTER, _ENDED_BY = 14 * 60, 25 * 60
"""Karpenter ends a node that has not registered 15 minutes after its launch."""
_GROUP_CHECKS = (2, 3.5)  # times `stuck_after`: EKS waits at least 15 minutes before it lists an instance
_UNTAGGED = Evidence(
    origin="DescribeInstances", text=f"no {NODE_CLAIM} tag, which Karpenter adds once a node registers"
)


def by_tag(life: LifeFacts) -> Iterator[LifeEvent]:
    """What its snapshots show. The last one comes with its death, and has its tags unless they have faded."""
    if NODE_CLAIM in life.tags:
        yield Joined(at=min(life.died_at or inf, _first_tagged(life)))
    elif life.died_at and tag_tells(life) and ended_at_timeout(life) and _seen_with_tags(life, life.died_at):
        yield NotJoined(at=life.died_at, evidence=(_UNTAGGED,))


def ask_for_tags(lives: Sequence[LifeFacts], access: Access) -> Iterator[Fact]:
    now, seen = access.now(), {each.instance_id: each for each in access.describe([life.instance_id for life in lives])}
    pools = {each.tags[NODE_POOL] for each in seen.values() if NODE_POOL in each.tags and NODE_CLAIM not in each.tags}
    running = [each for pool in sorted(pools) for each in access.in_states(["running"], {NODE_POOL: pool})]
    # Karpenter would have ended an old one by now, so where it tags none the tag's absence means nothing.
    untagged = {_pool_of(each) for each in running if each.launched_at < now - _ENDED_BY}
    untagged -= {_pool_of(each) for each in running if NODE_CLAIM in each.tags}
    for life in lives:
        snapshot, check = seen.get(life.instance_id), partial(Checked, at=now, instance_id=life.instance_id)
        if snapshot is None or NODE_POOL not in snapshot.tags:
            yield check()
        elif NODE_CLAIM in snapshot.tags:
            yield check(joined=True)
        else:
            yield check(joined=None if _pool_of(snapshot) in untagged else False, evidence=_UNTAGGED)


def tag_tells(life: LifeFacts) -> bool:
    """Whether the lack of the tag would mean that it has not joined."""
    return is_karpenters(life.tags) and not any(
        each.joined is None and each.evidence for each in only(Checked, life.facts)
    )


def ended_at_timeout(life: LifeFacts) -> bool:
    lived = (life.died_at or inf) - (life.launched_at or 0)
    return life.shutdown == Shutdown.BY_API and _ENDED_AFTER <= lived <= _ENDED_BY


def _pool_of(snapshot: Snapshot) -> tuple[str | None, str | None]:
    return cluster_in(snapshot.tags), snapshot.tags.get(NODE_POOL)


def next_group_check(life: LifeFacts, waits: Waits) -> float | None:
    if life.launched_at is None or life.died_at is not None:
        return None
    checks = only(Checked, life.facts)
    if any(each.joined is False for each in checks):
        return None if any(each.joined for each in checks) else checks[-1].at + waits.slow_retry
    times = (life.launched_at + each * waits.stuck_after for each in _GROUP_CHECKS)
    return next((at for at in times if not checks or at > checks[-1].at), None)


def ask_groups(lives: Sequence[LifeFacts], access: Access) -> Iterator[Fact]:
    """EKS lists only some of the instances that failed, so one that is absent has joined only if the group is well."""
    groups = {(cluster_in(life.tags), life.tags[NODE_GROUP]) for life in lives}
    replies = {each: access.ask(DESCRIBE_GROUP, clusterName=each[0], nodegroupName=each[1]) for each in groups}
    for life in lives:
        reply = replies[cluster_in(life.tags), life.tags[NODE_GROUP]] or {}
        listed = [each for each in not_joined(reply, access.now()) if each.instance_id == life.instance_id]
        was_listed = any(each.joined is False for each in only(Checked, life.facts))
        is_well = was_listed and reply.get("nodegroup", {}).get("status") == "ACTIVE"
        yield listed[0] if listed else Checked(at=access.now(), instance_id=life.instance_id, joined=is_well or None)


def not_joined(reply: Mapping[str, Any], at: float) -> Iterator[Checked]:
    """From DescribeNodegroup."""
    for issue in reply.get("nodegroup", {}).get("health", {}).get("issues", ()):
        evidence = Evidence(origin="DescribeNodegroup", text=f"{issue.get('code')}: {issue.get('message', '')}")
        if issue.get("code") in ("NodeCreationFailure", "ClusterUnreachable"):
            for each in filter(INSTANCE_ID.fullmatch, issue.get("resourceIds", ())):
                yield Checked(at=at, instance_id=each, joined=False, evidence=evidence)


def _first_tagged(life: LifeFacts) -> float:
    return next(each.at for each in only(Snapshot, life.facts) if NODE_CLAIM in each.tags)


def _seen_with_tags(life: LifeFacts, since: float) -> bool:
    return any(each.at >= since and NODE_POOL in each.tags for each in only(Snapshot, life.facts))
