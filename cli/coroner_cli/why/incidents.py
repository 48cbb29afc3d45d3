"""The incidents that a case or a fleet is part of."""

from coroner.incidents.keys import key_of, key_of_case
from coroner.incidents.messages import headline
from coroner.model.base import iso
from coroner.model.cases import Case
from coroner.model.incidents import Incident
from coroner.platforms import registry
from coroner.storage.incidents import find_incident, incidents_under, tracked_incidents
from coroner_cli.why.inquiry import Inquiry
from coroner_cli.why.story import Mention


def incidents_of(inquiry: Inquiry, case: Case) -> tuple[Mention, ...]:
    store, key = inquiry.context.store, key_of_case(case)
    if not (case.entered and case.verdict.fingerprint):
        return ()
    # 0.2.0 filed an incident under its fingerprint too.
    alike = [
        each for one in (key._replace(part=case.verdict.fingerprint), key) for each in incidents_under(store, one.tag)
    ]
    alike = alike or [each for each in tracked_incidents(store) if key_of(each) == key]
    found = next((each for each in reversed(alike) if each.after < case.entered), None)
    if found and found.merged_into:
        found = find_incident(store, found.merged_into) or found
    return (_mention(found),) if found else ()


def incidents_in(inquiry: Inquiry, fleet: str, queue: str | None) -> tuple[Mention, ...]:
    return tuple(
        _mention(incident)
        for incident in tracked_incidents(inquiry.context.store)
        if incident.fleet == fleet and (queue is None or not incident.queues or queue in incident.queues)
    )


def _mention(incident: Incident) -> Mention:
    return Mention(
        id=incident.id, time=iso(incident.first_seen), text=f"[{incident.severity}] {headline(incident, registry())}"
    )
