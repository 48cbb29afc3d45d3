"""What happens to every call on its way to AWS: latency, throttling, lost replies, and the caller's death."""

from collections import Counter
from dataclasses import dataclass
from random import Random

from greenlet import getcurrent

from coroner.aws.calls import PATIENCE, Patience
from coroner.model.sizing import WHOLE_CPU_MEGABYTES
from coroner.ports import Unavailable
from tests.fakes.clock import Killed

LATENCY = {"dynamodb": 0.008, "s3": 0.04, "sqs": 0.015, "events": 0.03, "sns": 0.03, "ec2": 0.2, "logs": 0.3}
LATENCY |= {"servicequotas": 0.2, "cloudwatch": 0.1}
LATENCY |= dict.fromkeys(("autoscaling", "batch", "ecs", "eks", "sagemaker"), 0.2)
CPU = {"call": 0.0006, "row": 0.00005, "instance": 0.0005, "console": 0.007}
"""Seconds of a whole CPU. A console takes what `bench_diagnose` gives; the rest over twice `bench_calls`, for TLS."""


class Throttled(Exception):
    """A service's own limit refused the call."""


@dataclass(frozen=True, kw_only=True)
class Faults:
    failed_calls: float = 0
    killed_workers: float = 0
    """The share of side effects at which the worker dies, half before and half after."""
    kill_at: int | None = None
    """Number the moments before and after each side effect: the worker dies at this one."""


@dataclass
class Invocation:
    deadline: float
    hops: int = 0
    dead: bool = False
    megabytes: int = WHOLE_CPU_MEGABYTES
    busy_until: float = 0


def invocation():
    return getattr(getcurrent(), "invocation", None)


class Network:
    def __init__(self, clock, faults, seed, *, charge_cpu=False):
        self.clock = clock
        self.charge_cpu = charge_cpu
        self.outages = {}
        """By service, from when until when it is down, and whether its calls hang or are refused."""
        self.faults = faults
        self.random = Random(f"network {seed}")
        self.calls = Counter()
        self.usage = Counter()
        """What is billed, in the units of the price list."""
        self.kills = 0
        self.timeouts = 0
        self.moments = 0

    def compute(self, kind, count=1):
        """Spend the function's CPU, which its threads share and of which Lambda gives more with more memory."""
        if self.charge_cpu and count and (running := invocation()):
            seconds = CPU[kind] * count * max(1, WHOLE_CPU_MEGABYTES / running.megabytes)
            running.busy_until = max(running.busy_until, self.clock.now()) + seconds

    def take_down(self, service, since, seconds, *, hangs=False):
        self.outages[service] = (since, since + seconds, hangs)

    def call(self, name, work, *, writes=False, attempts=None, timeout=10):
        """Retries as botocore does. A test's own calls, made outside any function, just work."""
        if invocation() is None:
            return work()
        service = name.partition(":")[0]
        attempts, timeout = (attempts, timeout) if attempts else PATIENCE.get(service, Patience())
        for attempt in range(attempts):
            if attempt:
                self.clock.sleep(self.random.random() * min(20, 0.05 * 2**attempt))
            self.calls[name] += 1
            since, until, hangs = self.outages.get(service, (0, 0, False))
            down = since <= self.clock.now() < until
            self.compute("call")
            latency = timeout if down and hangs else LATENCY[service] * self.random.uniform(0.5, 1.5)
            self.clock.sleep(max(0, invocation().busy_until - self.clock.now()) + latency)
            self._survive(writes)
            if down:
                continue
            fails = self.random.random() < self.faults.failed_calls
            if fails and not (writes and self.random.random() < 0.5):  # or else only the reply is lost
                continue
            try:
                result = work()
            except Throttled:
                continue
            self._survive(writes)
            if not fails:
                return result
        raise Unavailable(f"{name} failed {attempts} times")

    def _survive(self, side_effect):
        running = invocation()
        if not running.dead and self.clock.now() > running.deadline:
            running.dead = True
            self.timeouts += 1
        if not running.dead and side_effect:
            self.moments += 1
            if self.moments == self.faults.kill_at or self.random.random() < self.faults.killed_workers / 2:
                running.dead = True
                self.kills += 1
        if running.dead:
            raise Killed
