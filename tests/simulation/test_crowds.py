"""Small runs of the normal day and of the mass hang."""

from coroner.model.settings import Settings
from tests.fakes.world import World
from tests.simulation import day, hang
from tests.simulation.cluster import Cluster
from tests.simulation.test_hardware import GONE


def test_normal_hours_page_nobody_and_raise_no_false_alarm():
    figures = day.run(200, 60, 20, seconds=3 * 3600)
    assert figures["messages"].keys() == {"info"}
    assert {cause: count for cause, count in figures["verdicts"].items() if cause != "none"} == {
        "scale-down": 200,
        "spot-interruption": 20,
    }


def test_nodes_that_hang_together_make_one_incident_within_the_budget():
    figures = hang.run(200)
    assert (figures["unhealthy-events"], figures["incidents"], figures["pages"]) == (200, 1, 1)
    assert figures["most-reads-in-10-seconds"] <= 16 * 10 + 5
    assert figures["throttled-by-ec2"] == figures["dead-letters"] == 0


def test_a_fault_does_not_wait_behind_the_reads_of_a_mass_hang():
    world = World(Settings(console_reads_per_second=2, log_reads_per_second=0.5))
    cluster = Cluster(world)
    cluster.launch_many(world.now, 1, range(1, 301), joins_after=None, output=hang.HUNG)
    node, at = cluster.launch(world.now, 2, number=301), world.now + 13 * 60
    cluster.syslog(at, node, GONE)
    world.run(15 * 60)
    causes = [event["cause"] for event in world.events("Instance Unhealthy")]
    assert "gpu-hardware" in causes
    assert 0 < causes.count("shared-storage-mount") < 200
