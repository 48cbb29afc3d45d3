"""Records a batch of EventBridge events, describing their instances in one call."""

from collections.abc import Sequence

from coroner.model.facts import Fact
from coroner.model.instance_facts import DEAD, InstanceFact, Snapshot, StateChange
from coroner.model.registry import Malformed
from coroner.ports import Message, PortError
from coroner.workflows.context import Context
from coroner.workflows.record import record
from coroner.workflows.snapshots import record_instances


def record_events(context: Context, messages: Sequence[Message]) -> set[str]:
    """The ids of the messages to deliver again, once the others are recorded. A bad one never holds up the rest."""
    parsed: dict[str, list[Fact]] = {}
    watched_keys = {key for selector in context.settings.watch for key in selector}
    for message in messages:
        try:
            parsed[message.id] = context.registry.parse_event(message.body, watched_keys, context.access.ask)
        except Malformed as error:
            context.ports.telemetry.warn("Malformed message", message_id=message.id, error=str(error))

    facts = [fact for its_facts in parsed.values() for fact in its_facts]
    by_instance: dict[str, list[Fact]] = {}
    others: list[Fact] = []
    for fact in facts:
        if isinstance(fact, InstanceFact) and fact.needs_snapshot:
            by_instance.setdefault(fact.instance_id, []).append(fact)
        else:
            others.append(fact)
    record(context, others)
    try:
        seen = {snapshot.instance_id: snapshot for snapshot in context.ports.ec2.describe(sorted(by_instance))}
        retry_since = context.now() - context.settings.waits.describe_patience
    except PortError as error:  # as in a zone's outage, which is when these events matter most
        context.ports.telemetry.warn("Instances could not be described", error=str(error))
        seen, retry_since = {}, 0
    record_instances(context, list(seen.values()), by_instance)

    lagging = {
        message_id
        for message_id, its_facts in parsed.items()
        for fact in its_facts
        if isinstance(fact, StateChange) and fact.at > retry_since and _lags(fact, seen.get(fact.instance_id))
    }
    return lagging | {message.id for message in messages if message.id not in parsed}


def _lags(change: StateChange, snapshot: Snapshot | None) -> bool:
    """Whether DescribeInstances has yet to catch up with the event, so that its snapshot is still to be taken."""
    return snapshot is None or (change.state in DEAD and snapshot.alive and snapshot.launched_at < change.at)
