"""What came of each call to launch instances."""

from collections.abc import Sequence

from coroner.model.base import digest
from coroner.model.events import LaunchRequest
from coroner.model.facts import Fact, only
from coroner.model.identifiers import INSTANCE_ID
from coroner.model.launches import HoldReason, LaunchFailure, LaunchOutcome, LaunchSuccess, Pool, Retry
from coroner.model.verdicts import Node
from coroner.platforms.ec2.facts import LaunchCall

SAME_LAUNCH_WITHIN = 120
"""Seconds between two accounts of one launch."""


def outcomes_of_calls(facts: Sequence[Fact]) -> list[LaunchOutcome]:
    return [outcome_of(call) for call in calls_in(facts)]


def calls_in(facts: Sequence[Fact]) -> list[LaunchCall]:
    """The calls, oldest first. One that was received twice counts once."""
    return sorted(set(only(LaunchCall, facts)), key=lambda call: (call.at, digest(call)))


def outcome_of(call: LaunchCall) -> LaunchOutcome:
    return _failure(call) if call.errors else _success(call)


def _pool(call: LaunchCall) -> Pool:
    return Pool(call.pool or call.fleet or call.launcher)


def _traits(call: LaunchCall) -> frozenset[str]:
    return frozenset() if call.pool or call.fleet else frozenset({*call.sources, *call.types, *call.instance_ids})


def _failure(call: LaunchCall) -> LaunchFailure:
    request = LaunchRequest(id=call.request_id, api=call.api, types=call.types, zones=call.zones, caller=call.caller)
    by_instance = INSTANCE_ID.fullmatch(call.launcher)  # whose own logs may say more
    return LaunchFailure(
        at=call.at,
        pool=_pool(call),
        retry=Retry.CALLER,
        hold=HoldReason.LINES_MISSING if by_instance else HoldReason.FALLBACK,
        fleet=call.fleet,
        queue=call.queue,
        nodes=(*(Node(instance_id=each) for each in call.instance_ids), *(Node(name=each) for each in call.node_names)),
        job_ids=call.job_ids,
        missing=call.missing,
        errors=call.errors,
        requests=(request,),
        traits=_traits(call),
        tags=call.tags,
    )


def _success(call: LaunchCall) -> LaunchSuccess:
    label = " in ".join(filter(None, ["/".join(call.types), "/".join(call.zones)]))
    return LaunchSuccess(at=call.at, pool=_pool(call), label=label, fleet=call.fleet, traits=_traits(call))
