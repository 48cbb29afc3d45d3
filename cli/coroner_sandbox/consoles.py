"""The captures laid out in time. The boot snapshot catches only the kernel's start, so it is always stale."""

from coroner_sandbox.captures import cut
from coroner_sandbox.ec2.instances import Output

_EARLY_BOOT = "NET: Registered PF_INET protocol family"
_SHUTDOWN = "_slurmstepd.scope\x1b[0m..."
_SLOW_STEPS = 600


def whole(name: str) -> Output:
    """A capture that is all written a second after the start."""
    return _in_two(*cut(name, _EARLY_BOOT))


def healthy() -> Output:
    """A boot that ends well, and goes on running."""
    return _before("clean-shutdown", _SHUTDOWN)


def shutdown() -> str:
    """The last lines of a healthy instance that is shut down."""
    return cut("clean-shutdown", _SHUTDOWN)[1]


def out_of_memory() -> str:
    """What the kernel writes as it runs out of memory and panics."""
    return cut("panic-on-oom", "invoked oom-killer")[1]


def hung_mount() -> Output:
    """A bootstrap whose last act is to mount an NFS export that never answers."""
    return _before("nfs-refused", "mount.nfs: Connection refused")


def slow_bootstrap(seconds_a_step: float = 1) -> Output:
    """A bootstrap that takes long, and keeps moving."""
    steps = [
        (step * seconds_a_step, f"user-data: + tar -xf /opt/stage/part-{step:03}.tar -C /opt/apps\r\n")
        for step in range(2, _SLOW_STEPS)
    ]
    return [*_before("nfs-refused", "+ mkdir -p /shared"), *steps]


def _before(name: str, marker: str) -> Output:
    early = cut(name, _EARLY_BOOT)[0]
    return _in_two(early, cut(name, marker)[0].removeprefix(early))


def _in_two(early: str, rest: str) -> Output:
    return [(0, early), (1, rest)]


def no_node_config() -> Output:
    """A boot that ends well, although nodeadm found nothing to join a cluster with."""
    failure = (
        'nodeadm[1620]: fatal cli/main.go:35 Command failed {"error": "could not find NodeConfig within UserData"}'
    )
    return [*healthy(), (2, f"[   21.402211] {failure}\r\n")]
