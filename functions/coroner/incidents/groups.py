"""The incident that a group of cases makes: its counts, and the words of the cases that stand for it."""

from collections.abc import Sequence

from msgspec.structs import replace

from coroner.incidents.changes import still_true
from coroner.incidents.totals import VARIANTS, distinct_jobs, distinct_nodes, totals_of
from coroner.model.cases import Summary, key_for
from coroner.model.incidents import Incident, Outage, Severity, Variant
from coroner.model.totals import Totals
from coroner.model.verdicts import Verdict

_MOST_QUEUES = 50


def opened_by(members: Sequence[Summary], name: str, after: float = 0) -> Incident:
    first = members[0]
    return Incident(
        id=name,
        severity=Severity.INFO,
        fleet=first.cluster_name,
        cause=first.cause,
        stage=first.stage,
        role=first.instance.role if first.instance else None,
        fingerprint=first.fingerprint,
        after=after,
        opened_at=min(each.entered for each in members),
        first_seen=first.at,
        last_seen=first.at,
        active_at=first.updated,
        message=first.message,
        remedy="",
        action=first.action,
    )


def with_totals(incident: Incident, totals: Totals) -> Incident:
    if not totals.cases:
        return replace(incident, node_count=0, case_count=0, job_count=0, ongoing=False)
    return replace(
        incident,
        node_count=distinct_nodes(totals),
        case_count=totals.cases,
        job_count=distinct_jobs(totals),
        variant_count=len(totals.variants),
        first_seen=min(incident.first_seen, totals.first_seen),
        last_seen=max(incident.last_seen, totals.last_seen),
        joined_at=max(incident.joined_at, totals.joined_at),
        active_at=totals.active_at,
        ongoing=totals.ongoing > 0,
        queues=tuple(sorted(totals.queues)[:_MOST_QUEUES]),
        longest_life=max(totals.lifetimes, default=0),
        what_changed=still_true(incident.what_changed, totals),
        case_ids=tuple(each.case_id for each in totals.sample),
    )


def example_of(members: Sequence[Summary]) -> Summary:
    """The case that stands for the rest."""
    best = totals_of(members).sample[0]
    return next(each for each in members if each.case_id == best.case_id)


def with_examples(
    incident: Incident, verdicts: Sequence[Verdict], totals: Totals, outage: Outage | None = None
) -> Incident:
    """The incident in the words of the first of its sample's verdicts, with one for each of its commonest variants."""
    verdict, variants = verdicts[0], dict[str | None, Variant]()
    for each in verdicts[:VARIANTS] if len(totals.variants) > 1 else ():
        count = totals.variants.get(key_for(each.fingerprint or ""), 1)
        variant = Variant(fingerprint=each.fingerprint, case_count=count, case_id=each.case_id, message=each.message)
        variants.setdefault(each.fingerprint, variant)
    return replace(
        incident,
        stage=verdict.stage,
        rule=verdict.rule,
        fingerprint=verdict.fingerprint,
        action=verdict.action,
        variants=tuple(variants.values()),
        message=f"{verdict.message} {outage.message}" if outage else verdict.message,
        evidence=(*verdict.evidence[:5], *(outage.evidence if outage else ())),
        remedy=f"{verdict.remedy} {outage.remedy}" if outage else verdict.remedy,
    )
