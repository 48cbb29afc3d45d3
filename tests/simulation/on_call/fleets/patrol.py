"""The patrol of accelerated instances whose syslog is not shipped."""

from coroner.model.subscriptions import Subscription
from coroner.storage.subscriptions import save_subscription
from coroner_sandbox.ec2 import Machine
from tests.simulation.on_call.blame import NAMED, UUID, XID_79
from tests.simulation.on_call.pages import WORKERS
from tests.simulation.on_call.shift import BOOTED, story

FALLEN = "".join(f"[ 9000.100000] {each}\n" for each in (*NAMED, XID_79))
REBOOT = "[    0.000000] Linux version 6.1.112 (mockbuild@ip-10-0-0-1) #1 SMP\n" + BOOTED[0][1]


def running(shift, tags, kind="p5.48xlarge"):
    return shift.fleet.launch(shift.start - 9000, Machine(tags=tags, type=kind, output=BOOTED), announce=False)


@story()
def a_gpu_falls_off_the_bus_on_any_platform(shift):
    save_subscription(
        shift.world.context.store, Subscription(group=shift.logs.group, checked_at=shift.start, setup="set")
    )
    fallen, well, plain = (
        running(shift, WORKERS),
        running(shift, {}, "trn1.32xlarge"),
        running(shift, WORKERS, "c6i.large"),
    )
    shipping = running(shift, shift.cluster.machine().tags)
    shift.fleet.write(shift.start + 120, fallen.id, FALLEN)
    shift.run_until(45)
    told = {each["revision"]: each for each in shift.world.events("Instance Unhealthy")}.values()
    assert [(each["instance"]["id"], each["cause"], each["gpu"]["uuid"]) for each in told] == [
        (fallen.id, "gpu-hardware", UUID)
    ]
    reads = [each[1] for each in shift.world.ec2.console_reads]
    assert (2 <= reads.count(well.id) <= 6, plain.id in reads, shipping.id in reads) == (True, False, False)
    shift.fleet.write(shift.world.now, fallen.id, REBOOT)
    shift.run_until(80)
    assert shift.cause_of(fallen) == "none"
