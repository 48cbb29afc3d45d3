"""Gives a fleet's outage to the incident of the failures that led to it, so that one problem stays one incident."""

from collections import Counter
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from coroner.incidents.drafts import Draft
from coroner.incidents.groups import with_totals
from coroner.incidents.keys import Key, key_of_summary
from coroner.incidents.totals import totals_of
from coroner.model.causes import VAGUE, Action
from coroner.model.incidents import Incident, IncidentKind, IncidentStatus, Outage, Severity
from coroner.model.platform import OutageWords
from coroner.model.settings import Waits

_TRIPPED_WITHIN = 600  # of the failure that leads to it


def hold(outage: Outage, drafts: list[Draft], new_id: Callable[[Key], str], waits: Waits, now: float) -> None:
    """Mark the draft that holds the outage, adding one if no failures account for it. Its effects merge into that."""
    holders = [each for each in drafts if each.is_open and each.incident.kind == outage.kind]
    behind = _behind(outage, drafts, holders)
    holder = behind[0] if behind else _of_its_own(outage, drafts, new_id)
    before = max((each.incident for each in (*holders, holder)), key=lambda each: each.outage_at or 0)
    told_at = before.outage_at or outage.since
    spread = not set(outage.queues) <= set(before.outage_queues) and now > told_at + waits.incident_quiet
    holder.outage, holder.worsened = outage, before.outage_at is not None and (spread or outage.since > told_at)
    holder.incident = replace(
        holder.incident,
        kind=outage.kind,
        status=IncidentStatus.OPEN,
        outage_remedy=outage.remedy,
        outage_at=now if holder.worsened else told_at,
        outage_queues=outage.queues,
    )
    caused = [each for each in drafts if each.is_open and not each.outage and _follows_from(outage, each.incident)]
    holder.inherits_page |= any(each.incident.has_paged for each in (*holders, *behind, *caused))
    for each in caused:
        each.merge_into(holder, "its failures follow from that outage")
    for each in holders:
        if each is holder or not each.is_open:
            continue
        if each.key.kind == IncidentKind.FAILURES and each.totals.cases:
            _release(each)
        else:
            each.merge_into(holder, f"the outage is put down to {holder.incident.cause}")


def _follows_from(outage: Outage, incident: Incident) -> bool:
    if incident.role or not incident.case_count or (outage.queues and not set(incident.queues) <= set(outage.queues)):
        return False
    return any(
        each.since <= incident.first_seen and incident.last_seen <= each.until
        for each in outage.effects
        if each.cause == incident.cause and each.stage in (None, incident.stage)
    )


def _behind(outage: Outage, drafts: Sequence[Draft], holders: Sequence[Draft]) -> list[Draft]:
    """The incidents of the failures that led to the outage, the best to hold it first."""
    members = Counter(map(key_of_summary, outage.members))
    found = [
        each
        for each in drafts
        if each.key.kind == IncidentKind.FAILURES and each.totals.cases and (members[each.key] or each in holders)
        if each.is_open
        or (each.incident.status == IncidentStatus.QUIET and each.incident.active_at >= outage.since - _TRIPPED_WITHIN)
    ]
    most = max((members[each.key] for each in found), default=0)

    def rank(draft: Draft) -> tuple[bool, bool, bool, int, str]:
        named = draft.incident.cause not in VAGUE and 2 * members[draft.key] >= most
        return named, draft in holders, draft.incident.has_paged, members[draft.key], draft.incident.id

    return sorted(found, key=rank, reverse=True)


def _of_its_own(outage: Outage, drafts: list[Draft], new_id: Callable[[Key], str]) -> Draft:
    key = Key(outage.fleet, outage.kind)
    if (draft := next((each for each in drafts if each.key == key and each.is_open), None)) is None:
        drafts.append(draft := Draft(key, _opened_by(outage, new_id(key))))
    if outage.members:
        draft.totals = totals_of(each for each in outage.members if each.cause == outage.cause)
        draft.incident = replace(with_totals(draft.incident, draft.totals), cause=outage.cause)
    return draft


def _opened_by(outage: Outage, new_id: str) -> Incident:
    return Incident(
        id=new_id,
        kind=outage.kind,
        severity=Severity.INFO,
        fleet=outage.fleet,
        cause=outage.cause,
        first_seen=outage.since,
        last_seen=outage.since,
        active_at=outage.since,
        message=outage.message,
        evidence=outage.evidence,
        remedy=outage.remedy,
        action=Action.INVESTIGATE,
    )


def end(draft: Draft, words: OutageWords) -> None:
    """Its outage is over, and so is the incident, unless some of its own failures go on."""
    if draft.key.kind == IncidentKind.FAILURES and draft.incident.ongoing:
        _release(draft)
    else:
        draft.resolve(words.resolution)


def _release(draft: Draft) -> None:
    draft.incident = replace(draft.incident, kind=IncidentKind.FAILURES, outage_remedy=None)
