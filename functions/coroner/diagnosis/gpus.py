"""Names the GPU that a case blames, and says so if it has faulted in another instance."""

from msgspec.structs import replace

from coroner.cases.lives import Life
from coroner.model.base import digest, epoch, iso
from coroner.model.causes import Cause
from coroner.model.facts import only
from coroner.model.findings import Finding
from coroner.model.gpus import EarlierFault, Gpu, GpuName, address_in
from coroner.model.instance_facts import GpuNamed, faulted
from coroner.model.notes import plain
from coroner.model.words import minute

_MOST_EARLIER = 5
_NEXT_LINE = 2  # seconds


def gpu_of(life: Life, finding: Finding, at: float) -> Gpu | None:
    """None unless the finding is of a GPU that the driver named."""
    if finding.cause != Cause.GPU_HARDWARE:
        return None
    address = next(filter(None, (address_in(plain(line.text)) for line in finding.evidence)), None)
    names = [*_in_syslog(life), *(each for read in life.reads if read.reading for each in read.reading.gpus)]
    names = [each for each in names if each.address == address]
    if not (address and names and (uuid := names[-1].uuid)):
        return None
    faults = faulted(uuid, life.lookup, life.started_at or at)
    earlier = {
        each.case_id: EarlierFault(case_id=each.case_id, instance_id=each.instance_id, time=iso(each.at))
        for each in reversed(faults)
        if life.launched_at or each.instance_id != life.instance_id
    }
    return Gpu(
        uuid=uuid,
        serial=next((each.serial for each in names if each.uuid == uuid and each.serial), None),
        address=address,
        earlier=tuple(sorted(earlier.values(), key=lambda each: each.time))[-_MOST_EARLIER:],
    )


def _in_syslog(life: Life) -> list[GpuName]:
    """Syslog's times are in whole seconds, so a serial counts only if no other GPU was named about then."""
    lines = only(GpuNamed, life.facts)
    names = []
    for each in (each for each in lines if each.gpu.uuid):
        near = {other.gpu for other in lines if abs(other.at - each.at) <= _NEXT_LINE} - {each.gpu}
        names.append(replace(each.gpu, serial=each.gpu.serial or (near.pop().serial if len(near) == 1 else None)))
    return names


def with_gpu(finding: Finding, gpu: Gpu | None, life: Life, at: float) -> Finding:
    """The finding, with the GPU's history and the text for a support case, if this is not its first instance."""
    if not (gpu and gpu.earlier):
        return finding
    before = [f"{each.instance_id} at {minute(epoch(each.time))}" for each in gpu.earlier]
    part = f"{gpu.uuid} (board serial {gpu.serial})" if gpu.serial else gpu.uuid
    place = f" ({life.snapshot.type}, {life.snapshot.zone})" if life.snapshot else ""
    support = (
        f"{part} has faulted in {len(before) + 1} of our instances: {', '.join(before)}, and {life.instance_id}{place} "
        f"at {minute(at)}. {finding.message} Please take its host out of service."
    )
    return replace(
        finding,
        message=f"{finding.message.removesuffix('.')}; the same GPU, {gpu.uuid}, had faulted in {before[-1]}.",
        remedy=f'{finding.remedy} EC2 may give you that host again, so tell AWS Support: "{support}"',
        fingerprint=digest(finding.fingerprint, gpu.uuid),  # so that an incident tells of it
    )
