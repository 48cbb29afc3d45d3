"""EC2's own events: state changes, and warnings that an instance will be taken."""

from functools import partial

from coroner.model.base import Record
from coroner.model.envelope import Envelope, InstanceId
from coroner.model.facts import Fact
from coroner.model.instance_facts import ReservationEnding, StateChange
from coroner.platforms.ec2.facts import Notice, NoticeKind


class _StateChange(Record, frozen=True):
    instance_id: InstanceId
    state: str


class _Warning(Record, frozen=True):
    instance_id: InstanceId
    instance_action: str = "terminate"


class _BlockWarning(Record, frozen=True):
    capacity_reservation_id: str


def state_change(event: Envelope) -> list[Fact]:
    detail = event.read(_StateChange)
    return [StateChange(at=event.at, instance_id=detail.instance_id, state=detail.state)]


def block_warning(event: Envelope) -> list[Fact]:
    reservation = event.read(_BlockWarning).capacity_reservation_id
    return [ReservationEnding(at=event.at, reservation_id=reservation, text=f"{event.detail_type}: {reservation}")]


def _notice(warned: NoticeKind, event: Envelope) -> list[Fact]:
    detail = event.read(_Warning)
    text = f"{event.detail_type}: {detail.instance_action}"
    return [Notice(at=event.at, instance_id=detail.instance_id, warned=warned, text=text)]


spot_warning = partial(_notice, NoticeKind.SPOT)
reservation_warning = partial(_notice, NoticeKind.RESERVATION)
