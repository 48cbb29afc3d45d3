"""Records lines from CloudWatch Logs, whether a subscription delivered them or a backfill read them."""

from collections.abc import Sequence

from coroner.model.facts import only
from coroner.model.instance_facts import Complaint
from coroner.model.logs import LogLine
from coroner.sources.pcluster import parse
from coroner.workflows.cluster_events import relay
from coroner.workflows.context import Context
from coroner.workflows.record import record


def record_logs(context: Context, lines: Sequence[LogLine]) -> None:
    # Parsed first and redacted after, because a mask can break the JSON or the list that a parser reads.
    facts = [context.redact_fact(fact) for line in lines for fact in parse(line)]
    others = [fact for fact in facts if not isinstance(fact, Complaint)]
    record(context, [*others, *_hardware_faults(context, only(Complaint, facts))])
    relay(context, lines)


def _hardware_faults(context: Context, complaints: Sequence[Complaint]) -> list[Complaint]:
    """The lines that the rules take for a fault of the node, and not of an application."""
    if not complaints:
        return []
    from coroner.diagnosis.hardware import hardware_faults  # most deliveries need no rules

    return hardware_faults(complaints, context.catalogue)
