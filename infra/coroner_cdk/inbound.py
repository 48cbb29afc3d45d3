"""The rules on the default bus. They ask for exactly the events that the platforms have parsers for."""

from collections import defaultdict
from typing import Any

from aws_cdk import aws_events as events
from constructs import Construct

from coroner.platforms import registry
from coroner_cdk.queues import QueueSet
from coroner_cdk.rule_access import open_to_rules


def patterns() -> dict[str, dict[str, Any]]:
    """One pattern for each source, and one for each narrowed kind, by the rule's id."""
    plain = defaultdict(list)
    found: dict[str, dict[str, Any]] = {}
    for each in sorted(registry().events, key=lambda each: (each.source, each.detail_type)):
        source, kind = each.source, each.detail_type
        if each.narrowed:
            label, detail = each.narrowed
            found[_rule_id(source, label)] = {"source": [source], "detail-type": [kind], "detail": detail}
        else:
            plain[source].append(kind)
    return {_rule_id(source): {"source": [source], "detail-type": kinds} for source, kinds in plain.items()} | found


def transformers() -> dict[str, events.CfnRule.InputTransformerProperty]:
    """By the rule's id, what cuts an event down to the fields that its parser reads."""
    found = {}
    for each in registry().events:
        if each.kept and each.narrowed:
            detail = ", ".join(f'"{name}": <{name}>' for name in each.kept)
            head = f'"source": "{each.source}", "detail-type": "{each.detail_type}", "time": <time>'
            found[_rule_id(each.source, each.narrowed[0])] = events.CfnRule.InputTransformerProperty(
                input_paths_map={"time": "$.time", **{name: f"$.detail.{name}" for name in each.kept}},
                input_template=f'{{{head}, "detail": {{{detail}}}}}',
            )
    return found


def _rule_id(source: str, *narrowed_to: str) -> str:
    return "-".join((source.removeprefix("aws."), *narrowed_to))


class Inbound(Construct):
    """Not the CDK's own queue target: under a customer key, that lets any account's rule write to the queue."""

    def __init__(self, scope: Construct, id: str, *, queues: QueueSet) -> None:
        super().__init__(scope, id)
        failed = events.CfnRule.DeadLetterConfigProperty(arn=queues.failed_events.queue_arn)
        cutting = transformers()

        def target(label: str) -> events.CfnRule.TargetProperty:
            return events.CfnRule.TargetProperty(
                id="Queue",
                arn=queues.events.queue_arn,
                input_transformer=cutting.get(label),
                dead_letter_config=None if label in cutting else failed,  # which would be sent the whole event
            )

        rules = {
            label: events.CfnRule(
                self,
                label,
                description=f"Brings Coroner: {', '.join(pattern['detail-type'])}"[:512],
                event_pattern=pattern,
                state="ENABLED",
                targets=[target(label)],
            )
            for label, pattern in patterns().items()
        }
        self.names = {label: rule.ref for label, rule in rules.items()}
        self.node.add_dependency(open_to_rules(queues.events), open_to_rules(queues.failed_events))
