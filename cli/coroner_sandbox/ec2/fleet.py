"""What happens to instances. Each action takes its time, which may lie ahead, so a story can be scripted in advance."""

from collections.abc import Mapping, Sequence
from ipaddress import IPv4Address
from math import inf
from random import Random

from coroner_sandbox.ec2.behaviour import Behaviour, Span
from coroner_sandbox.ec2.events import Outbox
from coroner_sandbox.ec2.instances import Change, Instance, Life, Machine, Output
from coroner_sandbox.ec2.limits import Ec2Error

USER = "Client.UserInitiatedShutdown"
SELF = "Client.InstanceInitiatedShutdown"
SPOT = "Server.SpotInstanceTermination"
KMS = "Client.InvalidKMSKey.InvalidState"
CHECKS = ("system", "instance", "attached-ebs", "performance")
INITIALIZING = "initializing"

_WORDING = {
    USER: "User initiated shutdown",
    SELF: "Instance initiated shutdown",
    SPOT: "Spot instance termination",
    KMS: "The KMS key provided is in an incorrect state",
    "Server.ScheduledStop": "Stopped due to scheduled retirement",
    "Server.InternalError": "Internal error on launch",
    "Client.InternalError": "Client error on launch",
    "Client.VolumeLimitExceeded": "Volume limit exceeded",
}
_FIRST_ADDRESS = IPv4Address("10.0.0.10")


class Fleet:
    """An action on an instance that is still changing state waits for that change to end."""

    def __init__(self, behaviour: Behaviour | None = None, *, seed: int = 0) -> None:
        self.behaviour = behaviour or Behaviour()
        self.instances: dict[str, Instance] = {}
        self._random = Random(seed)
        self.events = Outbox(self.behaviour, Random(f"events {seed}"))

    def launch(self, at: float, machine: Machine, *, announce: bool = True) -> Instance:
        instance = self._create(machine)
        self._begin(instance, at, machine.output, announce)
        return instance

    def fail_launch(self, at: float, machine: Machine, *, code: str = KMS, message: str | None = None) -> Instance:
        """EC2 accepts the launch and then kills it: from `pending` to `terminated`, with no console."""
        instance = self._create(machine)
        life = self._new_life(instance, at, ())
        self._change(instance, at, "pending", True)
        life.dying_at = life.dead_at = at + self._draw(self.behaviour.pending)
        self._change(instance, life.dead_at, "terminated", True, _reason(code, message), life.dead_at)
        self._fade(instance, life.dead_at, life.dead_at)
        return instance

    def start(self, at: float, instance_id: str, *, output: Output | None = None) -> None:
        """Begin another life, with the machine's own console output unless one is given."""
        instance = self._in_state(instance_id, "stopped")
        self._begin(instance, _after(instance, at), instance.machine.output if output is None else output, True)

    def stop(
        self, at: float, instance_id: str, *, code: str = USER, last_words: str = "", announce: bool = True
    ) -> Life:
        instance = self._in_state(instance_id, "running")
        return self._end(instance, at, ("stopping", "stopped"), _reason(code, None), last_words, announce)

    def terminate(
        self,
        at: float,
        instance_id: str,
        *,
        code: str = USER,
        message: str | None = None,
        last_words: str = "",
        announce: bool = True,
    ) -> Life:
        """`last_words` reach the console as it goes down. With `announce` off, its events are lost."""
        instance = self._in_state(instance_id, "running", "stopped")
        at, reason = _after(instance, at), _reason(code, message)
        if instance.changes[-1].state == "stopped":
            self._change(instance, at, "terminated", announce, reason, at)
        else:
            self._end(instance, at, ("shutting-down", "terminated"), reason, last_words, announce)
        self._fade(instance, at, instance.changes[-1].at)
        return instance.lives[-1]

    def reclaim(self, at: float, instance_id: str, *, last_words: str = "") -> Life:
        """Send the Spot warning at `at`, and terminate when it runs out."""
        instance = self._in_state(instance_id, "running")
        at = _after(instance, at)
        self.events.spot_warning(at, instance_id, instance.machine.zone)
        return self.terminate(at + self.behaviour.spot_warning, instance_id, code=SPOT, last_words=last_words)

    def impair(self, at: float, instance_id: str, checks: Sequence[str] = ("instance",)) -> None:
        """Fail these status checks, and no others, from `at` on. No event tells of it."""
        if unknown := set(checks) - set(CHECKS):
            raise ValueError(f"no such status check: {', '.join(sorted(unknown))}")
        instance = self.find(instance_id)
        instance.checks.append((at, tuple(checks)))
        instance.checks.sort()

    def recheck(self, at: float, instance_id: str) -> None:
        """Its checks are `initializing`, as after a reboot, until `impair` says how they came out."""
        instance = self.find(instance_id)
        instance.checks = sorted([*instance.checks, (at, (INITIALIZING,))])

    def tag(self, at: float, instance_id: str, tags: Mapping[str, str]) -> None:
        self.find(instance_id).later_tags.append((at, tags))

    def write(self, at: float, instance_id: str, text: str) -> None:
        """Add to the console of the current life."""
        life = self.find(instance_id).lives[-1]
        life.output = sorted([*life.output, (at - life.started_at, text)], key=lambda piece: piece[0])

    def find(self, instance_id: str) -> Instance:
        if instance_id not in self.instances:
            raise not_found(instance_id)
        return self.instances[instance_id]

    def _create(self, machine: Machine) -> Instance:
        instance_id = f"i-0{self._random.getrandbits(64):016x}"
        address = str(_FIRST_ADDRESS + len(self.instances))
        self.instances[instance_id] = Instance(id=instance_id, machine=machine, address=address)
        return self.instances[instance_id]

    def _in_state(self, instance_id: str, *states: str) -> Instance:
        instance = self.find(instance_id)
        if (state := instance.changes[-1].state) not in states:
            raise Ec2Error("IncorrectInstanceState", f"The instance '{instance_id}' is {state}.")
        return instance

    def _new_life(self, instance: Instance, at: float, output: Output) -> Life:
        boot_posted_at = at + self._draw(self.behaviour.boot_post) if output else inf
        lag = self._draw(self.behaviour.latest_lag)
        instance.lives.append(Life(started_at=at, output=output, boot_posted_at=boot_posted_at, latest_lag=lag))
        return instance.lives[-1]

    def _begin(self, instance: Instance, at: float, output: Output, announce: bool) -> None:
        self._new_life(instance, at, output)
        self._change(instance, at, "pending", announce)
        self._change(instance, at + self._draw(self.behaviour.pending), "running", announce)

    def _end(
        self,
        instance: Instance,
        at: float,
        states: tuple[str, str],
        reason: tuple[str, str],
        last_words: str,
        announce: bool,
    ) -> Life:
        behaviour, life = self.behaviour, instance.lives[-1]
        life.dying_at = _after(instance, at)
        life.dead_at = life.dying_at + self._draw(behaviour.dying)
        life.last_words = last_words
        life.blank_gap = self._chance(behaviour.blank_gap_share)
        delay = behaviour.late_post if self._chance(behaviour.late_share) else behaviour.final_post
        if behaviour.posts_after_termination or states[1] == "stopped":
            life.final_posted_at = life.dead_at + self._draw(delay)
        self._change(instance, life.dying_at, states[0], announce, reason, life.dying_at)
        self._change(instance, life.dead_at, states[1], announce, reason, life.dying_at)
        return life

    def _change(
        self,
        instance: Instance,
        at: float,
        state: str,
        announce: bool,
        reason: tuple[str, str] | None = None,
        requested_at: float | None = None,
    ) -> None:
        lag = self._draw(self.behaviour.describe_lag) if self._chance(self.behaviour.lagging_share) else 0
        life = instance.lives[-1]
        instance.changes.append(
            Change(at=at, shown_at=at + lag, state=state, life=life, reason=reason, requested_at=requested_at)
        )
        if announce:
            self.events.state_change(at, instance.id, state)

    def _fade(self, instance: Instance, dying_at: float, dead_at: float) -> None:
        instance.address_gone_at = dying_at if self._chance(self.behaviour.early_address_loss_share) else dead_at
        instance.tags_gone_at = dead_at + self._draw(self.behaviour.tags_fade)
        instance.forgotten_at = dead_at + self.behaviour.forgotten_after

    def _draw(self, span: Span) -> float:
        return self._random.uniform(*span)

    def _chance(self, share: float) -> bool:
        return self._random.random() < share


def not_found(instance_id: str) -> Ec2Error:
    return Ec2Error("InvalidInstanceID.NotFound", f"The instance ID '{instance_id}' does not exist")


def _after(instance: Instance, at: float) -> float:
    return max(at, instance.changes[-1].at)


def _reason(code: str, message: str | None) -> tuple[str, str]:
    return code, message or f"{code}: {_WORDING.get(code, 'Instance terminated')}"
