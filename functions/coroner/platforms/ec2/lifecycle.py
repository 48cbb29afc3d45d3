"""What EC2's notices and CloudTrail say of how a life ended."""

from collections.abc import Iterator, Sequence
from math import inf

from coroner.model.base import DAY
from coroner.model.facts import only
from coroner.model.findings import Evidence
from coroner.model.instance_facts import CleanBoot, ReservationEnding, Shutdown
from coroner.model.lifecycle import Ended, Intent, LifeEvent, LifeFacts, NodeReport, Rebooted
from coroner.model.subjects import Subject
from coroner.platforms.ec2.facts import Notice, NoticeKind, TerminatedBy

_TAKEN_WITHIN = {NoticeKind.SPOT: 900, NoticeKind.RESERVATION: 3600}
_MAINTENANCE_WITHIN = DAY
_BLOCK_ENDS_WITHIN = 3600
_CLOCK_SLACK = 60


def lifecycle(life: LifeFacts) -> NodeReport:
    notices = [each for each in only(Notice, life.facts) if each.at <= (life.gone_at or inf) + _CLOCK_SLACK]
    events = [LifeEvent(at=notice.at, text=notice.text) for notice in notices]
    events += [Rebooted(at=each.at, text="Its console showed a new boot") for each in only(CleanBoot, life.facts)]
    if life.died_at is not None:
        events += _interruptions(life, life.died_at, notices)
        events += [
            _requested(call, life)
            for call in only(TerminatedBy, life.facts)
            if abs(call.at - life.died_at) <= _CLOCK_SLACK
        ][:1]
    return NodeReport(events=events)


def _interruptions(life: LifeFacts, died_at: float, notices: Sequence[Notice]) -> Iterator[Ended]:
    """The ways in which AWS took it, or its owner gave it up on being warned. The surest comes first."""

    def ended(intent: Intent, rule: str, *evidence: Evidence) -> Ended:
        return Ended(at=died_at, intent=intent, rule=rule, evidence=evidence)

    def warned(kind: NoticeKind) -> list[Evidence]:
        return [_quote(each) for each in notices if each.warned == kind and _applies(each, died_at)][-1:]

    reason = life.state_reason
    if life.shutdown != Shutdown.FROM_INSIDE and (ending := _block_ending(life, died_at)):
        yield ended(Intent.EXPIRED, "life-reservation-ended", _quote(ending), *reason)
    if notice := warned(NoticeKind.RESERVATION):
        yield ended(Intent.INTERRUPTED, "life-reservation-ended", *notice, *reason)
    if life.shutdown == Shutdown.SPOT:
        yield ended(Intent.INTERRUPTED, "life-spot-reclaimed", *reason, *warned(NoticeKind.SPOT))
    elif notice := warned(NoticeKind.SPOT):
        yield ended(Intent.INTERRUPTED, "life-spot-reclaimed", *notice)
    if life.snapshot and life.snapshot.reason_code == "Server.ScheduledStop":
        yield ended(Intent.INTERRUPTED, "life-retired", *reason, *warned(NoticeKind.MAINTENANCE))
    if notice := warned(NoticeKind.MAINTENANCE):
        yield ended(Intent.MAINTENANCE, "life-maintenance", *notice)


def _requested(call: TerminatedBy, life: LifeFacts) -> Ended:
    text = f"{call.api} by {call.caller}"
    return Ended(
        at=call.at,
        text=text,
        intent=Intent.API_CALL,
        by=call.caller,
        rule="life-requested",
        evidence=(Evidence(origin="CloudTrail", text=text), *life.state_reason),
        particulars={"caller": call.caller},
    )


def _block_ending(life: LifeFacts, died_at: float) -> ReservationEnding | None:
    if not (life.snapshot and life.snapshot.reservation_id):
        return None
    subject = Subject.RESERVATION.of(life.snapshot.reservation_id)
    return next(
        iter(only(ReservationEnding, life.lookup(subject, since=died_at - _BLOCK_ENDS_WITHIN, until=died_at))), None
    )


def _applies(notice: Notice, died_at: float) -> bool:
    if notice.warned == NoticeKind.MAINTENANCE:
        return abs((notice.due or notice.at) - died_at) <= _MAINTENANCE_WITHIN
    return died_at - notice.at <= _TAKEN_WITHIN[notice.warned]


def _quote(notice: Notice | ReservationEnding) -> Evidence:
    return Evidence(origin="EventBridge", text=notice.text)
