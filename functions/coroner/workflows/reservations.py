"""Examines a Capacity Block that is about to end: publishes the nodes and jobs that each fleet has in it."""

from collections.abc import Sequence

from coroner.cases.lives import Life, lives_of
from coroner.incidents.messages import defanged, footer, subject_of
from coroner.incidents.severity import is_muted
from coroner.model.base import digest, iso
from coroner.model.causes import Cause, Fate
from coroner.model.events import LIST_LIMIT, CapacityBlockEnding, DetailType, Level
from coroner.model.fact_index import FactIndex
from coroner.model.facts import only
from coroner.model.incidents import IncidentChange, Severity
from coroner.model.instance_facts import ReservationEnding, Snapshot
from coroner.model.sequences import natural
from coroner.model.verdicts import Node
from coroner.model.words import counted, minute
from coroner.ports import Notification, Outgoing
from coroner.storage.commits import Commit
from coroner.storage.incidents import mutes
from coroner.storage.reservations import ending_row, ending_sort
from coroner.text.hidden_names import with_names_hidden
from coroner.workflows.commit import commit, deliver
from coroner.workflows.context import Context

_TERMINATES_AFTER = 600  # the warning
_ENDS_AFTER = 2400
_NAMED = 10
_REMEDY = "Checkpoint the jobs and copy what matters off the instances' own disks, or extend the block now."


def examine_reservation(context: Context, subject: str) -> None:
    for ending in only(ReservationEnding, context.facts.lookup(subject, since=context.now() - _ENDS_AFTER, last=1)):
        if row := ending_row(context.store, subject, ending.at):
            deliver(context, row)
            continue
        seen = [
            each
            for each in context.ports.ec2.in_reservation(ending.reservation_id)
            if context.settings.watches(each.tags)
        ]
        fleets: dict[str | None, list[Life]] = {}
        for life in context.ports.runtime.each(lambda each: _life(context, each), seen):
            fleets.setdefault(life.identity.fleet, []).append(life)
        details = [_detail(context, ending, fleet, lives) for fleet, lives in fleets.items()]
        silenced = mutes(context.store)
        told = Commit(
            state=ending.at,
            events=tuple(Outgoing.of(DetailType.CAPACITY_BLOCK_ENDING, each) for each in details),
            notifications=tuple(
                _notification(context, each)
                for each in details
                if not is_muted(silenced, each.cluster_name, Cause.RESERVATION_ENDED)
            ),
        )
        commit(context, subject, ending_sort(ending.at), told, None)


def _life(context: Context, snapshot: Snapshot) -> Life:
    index = FactIndex([snapshot], stored=context.facts.lookup)
    return lives_of(snapshot.instance_id, index.lookup, context.registry)[-1]


def _detail(
    context: Context, ending: ReservationEnding, fleet: str | None, lives: Sequence[Life]
) -> CapacityBlockEnding:
    settings, now, at = context.settings, context.now(), ending.at + _TERMINATES_AFTER
    nodes = sorted(
        (Node(name=each.name, instance_id=each.instance_id) for each in lives),
        key=lambda each: natural(each.name or each.instance_id or ""),
    )
    held = context.ports.runtime.each(lambda life: life.jobs_at(now), lives)
    jobs = sorted({job for its in held for job in its if job.fate == Fate.RUNNING}, key=lambda job: natural(job.id))
    under = f", under {counted(len(jobs), 'job')}" if jobs else ""
    detail = CapacityBlockEnding(
        event_id=digest(settings.name, ending.reservation_id, ending.at, fleet),
        datetime=iso(now),
        cluster_name=fleet,
        level=Level.WARNING,
        message=f"Capacity Block {ending.reservation_id} is ending: from {minute(at)} EC2 terminates "
        f"{counted(len(nodes), 'node')}{f' of {fleet}' if fleet else ''}{under}.",
        labels=settings.labels,
        reservation_id=ending.reservation_id,
        termination_time=iso(at),
        node_count=len(nodes),
        nodes=tuple(nodes[:LIST_LIMIT]),
        job_count=len(jobs),
        jobs=tuple(jobs[:LIST_LIMIT]),
        remedy=_REMEDY,
        truncated=max(len(nodes), len(jobs)) > LIST_LIMIT,
    )
    return with_names_hidden(detail, context.redactor)


def _notification(context: Context, detail: CapacityBlockEnding) -> Notification:
    lists = {
        "Nodes": ([each.name or each.instance_id or "" for each in detail.nodes], detail.node_count),
        "Jobs": ([each.id for each in detail.jobs], detail.job_count),
    }
    lines = [
        f"{label}: {', '.join(names[:_NAMED])}{', ...' if count > _NAMED else ''}"
        for label, (names, count) in lists.items()
        if count
    ]
    about = detail.nodes[0].instance_id or ""
    return Notification.of(
        subject_of(Severity.TICKET, detail.message),
        "\n\n".join([*map(defanged, [detail.message, *lines]), f"Remedy: {_REMEDY}", footer(about, context.settings)]),
        severity=Severity.TICKET,
        change=IncidentChange.OPENED,
        cause=Cause.RESERVATION_ENDED,
        fleet=detail.cluster_name,
        account=context.settings.account,
        region=context.settings.region,
    )
