"""Why a group ended an instance. The wording of a cause drifts, so keywords decide."""

import re
from math import inf

from msgspec.structs import replace

from coroner.model.facts import Fact
from coroner.model.findings import Evidence
from coroner.model.instance_facts import Shutdown
from coroner.model.lifecycle import Ended, Intent, LifeEvent, LifeFacts, NodeReport, NotJoined, Unhealthy, on_purpose
from coroner.model.statements import Speaker, Statement, names_in
from coroner.platforms.autoscaling.activities import GROUP_TAG, ORIGIN, Activity

WARM_POOL = "WarmPool"
WARMED, LEFT_WARM_POOL = "warmed", "left-warm-pool"


def _replaced(rule: str, *more: LifeEvent) -> tuple[LifeEvent, ...]:
    return Unhealthy(rule=rule, counts_after_death=inf), Ended(intent=Intent.REPLACED, rule=rule), *more


GROUP = Speaker(
    "autoscaling",
    {
        "scale-in": on_purpose("group-scaled-in"),
        "routine": on_purpose("group-ended-it"),
        WARMED: on_purpose("group-warmed-it"),
        LEFT_WARM_POOL: (LifeEvent(),),
        "spot": (Ended(intent=Intent.INTERRUPTED, rule="life-spot-reclaimed"),),
        "status-check": _replaced("group-status-check"),
        "balancer-check": _replaced("group-balancer-check"),
        "marked-unhealthy": _replaced("group-marked-unhealthy"),
        "hook-abandoned": _replaced("group-hook-abandoned", NotJoined()),
        "hook-timeout": _replaced("group-hook-timeout", NotJoined()),
        "launch-failed": _replaced("group-launch-failed", NotJoined()),
        "other": (LifeEvent(),),
    },
)
_SYMPTOMS = ("status-check", "balancer-check", "marked-unhealthy", "launch-failed")  # of any death, too
_CLOCK_SLACK = 15
_TAKEN_OUT = "taken out of service"
_ABANDONED = re.compile(r"Lifecycle Action.*(?:was abandoned|ABANDON)")
_CLAUSES = (  # the first that matches decides
    (r"has been terminated or stopped", "other", None),
    (r"status check|EC2 (?:instance |system )?health check", "status-check", "EC2"),
    (r"EBS", "status-check", "EBS volume"),
    (r"ELB|load balancer", "balancer-check", "load balancer's"),
    (r"Lattice", "balancer-check", "VPC Lattice"),
    (r"health.?check", "marked-unhealthy", None),
    (r"launch failure", "launch-failed", None),
    (r"interruption notice", "spot", None),
    (r"rebalance recommendation", "routine", "before EC2 could reclaim it"),
    (r"refresh", "routine", "in an instance refresh"),
    (r"lifetime", "routine", "at its maximum lifetime"),
    (r"user request", "routine", "on request"),
    (r"difference between desired and actual|selected for termination", "scale-in", None),
)


def terminated(activity: Activity, at: float) -> list[Fact]:
    if activity.destination == WARM_POOL:
        return _said(activity, at, WARMED, activity.description or activity.cause)
    if hook := abandoned(activity, at):
        return hook
    # What comes before holds the names of users' alarms and policies.
    clause = activity.cause.rpartition(_TAKEN_OUT)[2] if _TAKEN_OUT in activity.cause else activity.cause[-100:]
    kind, detail = next((each[1:] for each in _CLAUSES if re.search(each[0], clause)), ("other", None))
    if kind == "scale-in" and "to balance instances in zones" in activity.cause:
        kind, detail = "routine", "to balance its zones"
    return _said(activity, at, kind, activity.cause[-600:] or activity.description, detail)


def abandoned(activity: Activity, at: float) -> list[Fact]:
    """For an instance that failed its launch hook."""
    text = next(filter(_ABANDONED.search, (activity.status_message, activity.description, activity.cause)), None)
    return _said(activity, at, "hook-timeout" if "Timeout" in text else "hook-abandoned", text) if text else []


def warm_pool_move(activity: Activity, at: float) -> list[Fact]:
    if WARM_POOL not in (activity.origin, activity.destination):
        return []
    kind = WARMED if activity.destination == WARM_POOL else LEFT_WARM_POOL
    return _said(activity, at, kind, activity.description or f"Moved to {activity.destination}")


def _said(activity: Activity, at: float, kind: str, text: str, detail: str | None = None) -> list[Fact]:
    evidence, names = Evidence(origin=ORIGIN, text=text), {GROUP_TAG: activity.auto_scaling_group_name}
    return [GROUP.says(at, each, kind, evidence, detail, names) for each in activity.instance_ids]


def is_warm(life: LifeFacts) -> bool:
    moves = [each.kind for each in GROUP.said(life) if each.kind in (WARMED, LEFT_WARM_POOL)]
    return moves[-1:] == [WARMED]


def lifecycle(life: LifeFacts) -> NodeReport | None:
    said, died_at = GROUP.said(life), life.died_at
    if not (said or GROUP_TAG in life.tags):
        return None
    is_hooked = any(each.kind.startswith("hook-") for each in said)

    def in_its_place(each: Statement) -> Statement:
        follows_death = each.kind in _SYMPTOMS and each.at > (died_at or inf) + _CLOCK_SLACK
        runs_on = each.kind == WARMED and not (died_at and is_warm(life))
        return (
            replace(each, kind="other")
            if follows_death or runs_on or (is_hooked and each.kind == "launch-failed")
            else each
        )

    return NodeReport(
        events=list(GROUP.events(map(in_its_place, said))),
        tags=names_in(said),
        reason_follows=life.shutdown == Shutdown.BY_API and not said,
    )
