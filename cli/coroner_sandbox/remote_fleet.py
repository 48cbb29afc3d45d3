"""The fleet inside a running sandbox. `after` is seconds from now, and a negative one lies in the past."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace

from coroner_sandbox.ec2 import Machine
from coroner_sandbox.ec2.fleet import KMS, USER
from coroner_sandbox.ec2.instances import Output
from coroner_sandbox.endpoint import Endpoint

WATCHED = {"watched": "yes"}
"""The tag that the sandbox's deployment selects instances by."""


@dataclass(frozen=True)
class Launched:
    id: str
    address: str
    launched_at: float


class RemoteFleet:
    """The actions of `ec2.Fleet`. Those that end a life give the time at which the instance will be dead."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._ask = endpoint.ask

    def launch(self, machine: Machine, *, after: float = 0, watched: bool = True, announce: bool = True) -> Launched:
        fields = asdict(_watched(machine) if watched else machine)
        return Launched(**self._ask("launch", machine=fields, after=after, announce=announce))

    def fail_launch(self, machine: Machine, *, code: str = KMS, message: str | None = None) -> Launched:
        return Launched(**self._ask("fail_launch", machine=asdict(_watched(machine)), code=code, message=message))

    def terminate(
        self, instance_id: str, *, after: float = 0, code: str = USER, last_words: str = "", announce: bool = True
    ) -> float:
        how = {"code": code, "last_words": last_words, "announce": announce}
        return float(self._ask("terminate", instance_id=instance_id, after=after, **how))

    def stop(self, instance_id: str, *, after: float = 0, code: str = USER, last_words: str = "") -> float:
        return float(self._ask("stop", instance_id=instance_id, after=after, code=code, last_words=last_words))

    def reclaim(self, instance_id: str, *, after: float = 0, last_words: str = "") -> float:
        return float(self._ask("reclaim", instance_id=instance_id, after=after, last_words=last_words))

    def start(self, instance_id: str, *, after: float = 0, output: Output | None = None) -> None:
        self._ask("start", instance_id=instance_id, after=after, output=output)

    def impair(self, instance_id: str, checks: Sequence[str] = ("instance",), *, after: float = 0) -> None:
        self._ask("impair", instance_id=instance_id, after=after, checks=checks)

    def tag(self, instance_id: str, tags: Mapping[str, str], *, after: float = 0) -> None:
        self._ask("tag", instance_id=instance_id, after=after, tags=tags)

    def write(self, instance_id: str, text: str, *, after: float = 0) -> None:
        self._ask("write", instance_id=instance_id, after=after, text=text)


def _watched(machine: Machine) -> Machine:
    return replace(machine, tags={**machine.tags, **WATCHED})
