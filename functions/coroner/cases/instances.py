"""An instance as events show it."""

from msgspec.structs import replace

from coroner.cases.lives import Life
from coroner.model.base import iso
from coroner.model.events import Instance
from coroner.model.identity import Identity
from coroner.model.instance_facts import Snapshot
from coroner.model.lifecycle import Ended


def instance_in(snapshot: Snapshot, identity: Identity) -> Instance:
    return Instance(
        id=snapshot.instance_id,
        type=snapshot.type,
        zone=snapshot.zone,
        image=snapshot.image,
        subnet=snapshot.subnet,
        address=snapshot.address,
        lifecycle=snapshot.lifecycle,
        queue=identity.queue,
        compute_resource=identity.compute_resource,
        role=identity.role,
        launch_template_version=identity.launch_template_version,
        launch_time=iso(snapshot.launched_at),
        state_reason=snapshot.reason_code,
    )


def instance_of(life: Life) -> Instance:
    seen = instance_in(life.snapshot, life.identity) if life.snapshot else Instance(id=life.instance_id)
    started_at, died_at = life.started_at, life.died_at
    return replace(
        seen,
        address=seen.address or life.node.address,
        queue=life.identity.queue,
        compute_resource=life.identity.compute_resource,
        launch_time=None if started_at is None else iso(started_at),
        end_time=None if died_at is None else iso(died_at),
        lifetime_seconds=None if started_at is None or died_at is None else max(0, round(died_at - started_at)),
        terminated_by=next((ended.by for ended in life.events(Ended) if ended.by), None),
    )
