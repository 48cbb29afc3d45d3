"""Counts changed cases into an incident's ledger: each revision once, however often it comes, and whoever dies."""

from collections.abc import Collection, Iterable, Sequence
from functools import partial
from itertools import islice
from math import inf

from msgspec.structs import replace

from coroner.incidents.keys import key_of, key_of_summary, troubled
from coroner.incidents.totals import SAMPLE, member_of, sample_of, updated
from coroner.model.cases import Summary
from coroner.model.incidents import Incident
from coroner.model.sequences import batched
from coroner.model.totals import Member, Totals
from coroner.ports import Unavailable
from coroner.storage import ledgers
from coroner.storage.cases import troubles
from coroner.storage.ledgers import Ledger, ledger_row
from coroner.storage.rows import Row
from coroner.workflows.context import Context

_AT_ONCE = 200
_KEYS_AT_ONCE = 8000  # a batch's members are written in one row
_MOST_RECENT = 8  # members that may stay in the ledger's own row, so that a small incident needs no other


def count(
    context: Context, incident: Incident, changed: Sequence[Summary], installed_at: float, paged: Collection[str]
) -> Totals:
    """The incident's totals, once they count these revisions of cases that are in it, or may have been.

    `paged` has the tags of the open incidents that have paged.
    """
    store, key = context.store, key_of(incident)

    def belongs(summary: Summary) -> bool:
        return troubled(summary) and key_of_summary(summary) == key

    def member(each: Summary) -> Member:
        if belongs(each):
            return member_of(each, installed_at, paged=any(tag in paged for tag in each.left))
        went_to = key_of_summary(each).tag if troubled(each) else None
        return Member(case_id=each.case_id, subject=each.subject, revision=each.revision, share=None, went_to=went_to)

    def entered(row: Row[Ledger], summaries: Iterable[Summary], *, complete: bool) -> Row[Ledger]:
        return _enter_all(context, row, map(member, summaries), incident.after, complete=complete)

    row = ledger_row(store, incident)
    if incident.revision and not row.value.complete:  # it was opened by a release that kept no ledger
        row = entered(row, filter(belongs, troubles(store, incident.opened_at, context.now())), complete=False)
        row = _save(context, row, replace(row.value, complete=True))
    if changed:
        entered(row, changed, complete=True)
        row = ledger_row(store, incident)  # afresh: another sweep may have counted these
    return _with_full_sample(context, row)


def carry_over(context: Context, old: Incident, new: Incident) -> None:
    """Count in an incident the cases that are not final in the one that it supersedes: their nodes are still sick."""
    store, row = context.store, ledger_row(context.store, new)
    carried = (
        replace(each, share=replace(each.share, paged=False))
        for each in ledgers.members(store, ledger_row(store, old))
        if each.share and not each.share.final
    )
    _enter_all(context, row, carried, -inf, complete=True)


def close(context: Context, incident: Incident) -> None:
    """Leave to retention the ledger of an incident that is no longer open."""
    store, row = context.store, ledger_row(context.store, incident)
    kept = (each for each in ledgers.filed_members(store, row) if each.share and not each.share.final)
    for batch in batched(kept, _AT_ONCE):
        context.ports.runtime.each(partial(ledgers.file_member, store, row, closed=True), batch)
    store.advance(row.revised(row.value))


def still_open(context: Context, incident: Incident) -> set[str]:
    """The subjects of the incident's cases that are not final."""
    members = ledgers.members(context.store, ledger_row(context.store, incident))
    return {each.subject for each in members if each.share and not each.share.final}


def _enter_all(
    context: Context, row: Row[Ledger], members: Iterable[Member], after: float, *, complete: bool
) -> Row[Ledger]:
    for batch in batched(members, _AT_ONCE):
        widest = max([1, *(len(each.share.node_keys) + len(each.share.job_keys) for each in batch if each.share)])
        for part in batched(batch, _KEYS_AT_ONCE // widest):
            row = _enter(context, row, part, after, complete=complete)
    return row


def _enter(
    context: Context, row: Row[Ledger], members: Sequence[Member], after: float, *, complete: bool
) -> Row[Ledger]:
    latest = {each.case_id: each for each in sorted(members, key=lambda each: each.revision)}
    known = ledgers.counted(context.store, row, latest)
    new = {name: each for name, each in latest.items() if name not in known or known[name].revision < each.revision}
    for name, each in list(new.items()):
        if each.share and name in known and (was := known[name].share):
            new[name] = replace(each, share=replace(each.share, paged=was.paged))  # settled as the case comes
        elif each.share and each.share.entered <= after:
            del new[name]  # it is an earlier incident's
    if not new:
        return row
    recent = row.value.recent
    if len(recent) + len(new) > _MOST_RECENT:
        context.ports.runtime.each(partial(ledgers.file_member, context.store, row), recent)
        recent = ()
    totals = updated(row.value.totals, (known[name] for name in new if name in known), new.values())
    recent = (*(each for each in recent if each.case_id not in new), *new.values())
    return _save(context, row, Ledger(totals=totals, recent=recent, complete=complete))


def _with_full_sample(context: Context, row: Row[Ledger]) -> Totals:
    """The totals, with other members in the places of those that have left the sample."""
    totals = row.value.totals
    if len(totals.sample) < min(SAMPLE, totals.cases):
        present = (each for each in ledgers.members(context.store, row) if each.share)
        totals = replace(totals, sample=sample_of([*totals.sample, *islice(present, SAMPLE)], totals.variants))
        _save(context, row, replace(row.value, totals=totals))
    return totals


def _save(context: Context, row: Row[Ledger], ledger: Ledger) -> Row[Ledger]:
    row = row.revised(ledger)
    if not context.store.advance(row, keep=ledger.totals.ongoing > 0):
        raise Unavailable("another sweep changed an incident")
    return row
