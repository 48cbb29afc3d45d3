"""Which GPU faulted. NVIDIA's driver names each one once, ahead of its first Xid; later lines give only its address."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from coroner.model.base import Record, Timestamp
from coroner.model.facts import Id

GPU_TERM = "NVRM: GPU "
GPU_ID = re.compile(r"GPU-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_ADDRESS = r"[0-9a-fA-F]{4}:[0-9a-fA-F]{2}:[0-9a-fA-F]{2}"
_NAMING = re.compile(
    rf"{GPU_TERM}(?:at (?:PCI:)?({_ADDRESS})(?:\.\d)?: ({GPU_ID.pattern})|Board Serial Number: (?:(\d{{6,20}})\b)?)"
)
_FAULTED = re.compile(rf"(?:Xid \((?:PCI:)?|GPU (?:at )?)({_ADDRESS})")
_MOST = 64


class GpuName(Record, frozen=True, kw_only=True, omit_defaults=True):
    """What one line says, or a line and the next."""

    address: Id | None = None
    uuid: Id | None = None
    serial: Id | None = None


class EarlierFault(Record, frozen=True, kw_only=True):
    case_id: str
    instance_id: str
    time: Timestamp


class Gpu(Record, frozen=True, kw_only=True):
    """The GPU that faulted, and the other instances in which it has."""

    uuid: str
    serial: str | None = None
    address: str
    earlier: tuple[EarlierFault, ...] = ()


def gpu_line(text: str) -> GpuName | None:
    return next(map(_name, _NAMING.finditer(text)), None)


def gpus_in(log: str) -> tuple[GpuName, ...]:
    """The GPUs that a log names."""
    return tuple(with_serials(list(map(_name, _NAMING.finditer(log)))))[-_MOST:] if GPU_TERM in log else ()


def with_serials(lines: Sequence[GpuName]) -> Iterable[GpuName]:
    """The GPUs of lines that are in order. A serial is of the GPU before it, unless several were named at once."""
    blank = GpuName()
    for (before, each), after in zip(pairwise([blank, *lines]), [*lines[1:], blank], strict=False):
        if each.uuid:
            yield GpuName(address=each.address, uuid=each.uuid, serial=None if before.uuid else after.serial)


def address_in(line: str) -> str | None:
    """The address of the GPU that a line reports a fault of."""
    return found[1].lower() if (found := _FAULTED.search(line)) else None


def _name(found: re.Match[str]) -> GpuName:
    return GpuName(address=found[1] and found[1].lower(), uuid=found[2], serial=found[3])
