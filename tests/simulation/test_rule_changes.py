"""A deploy changes the rules while cases and incidents are open."""

from dataclasses import replace
from itertools import count

import pytest

from coroner.logscan.catalogue import load_catalogue
from coroner.platforms import registry
from coroner_sandbox import consoles
from coroner_sandbox.cluster_logs import VCPU_LIMIT
from coroner_sandbox.ec2 import Machine
from coroner_sandbox.ec2.fleet import SELF
from coroner_sandbox.pool_consoles import broken, script_lines
from tests.fakes.world import World
from tests.simulation.cluster import HEALTHY, RESOURCE, SHUTDOWN, Cluster
from tests.simulation.pools import HOUR, Group, verdict_on
from tests.simulation.test_hardware import CORRECTED, GONE

RULE = """
[[rule]]
id = "site"
cause = "{cause}"
action = "investigate"
message = "{message}"
remedy = "Call the site's administrators."
patterns = [{{ match = '{match}', sample = '{sample}' }}]
"""
HARMLESS = "licence-agent: 3 seats left on lic1"
CAN_BE_DISABLED = [rule.id for rule in load_catalogue(registry()).rules.values() if rule.patterns or rule.codes]


def rule(match, sample, *, cause="scheduler-daemon", message="The site's rule fired."):
    return RULE.format(match=match, sample=sample, cause=cause, message=message)


@pytest.fixture
def deploy(tmp_path):
    numbers = count()

    def deploy(world, text):
        folder = tmp_path / str(next(numbers))
        folder.mkdir()
        (folder / "site.toml").write_text(f"format = 1\n{text}\n")
        world.deploy(folder)

    return deploy


def test_withdrawing_a_rule_clears_the_alarm_on_a_running_node_and_its_incident(world, cluster, deploy):
    deploy(world, rule("Machine Check: 0 Bank 9", CORRECTED, cause="hardware-error"))
    cluster.syslog(world.now + 600, cluster.launch(world.now, job=7), CORRECTED)
    world.run(HOUR)
    assert [each["rule"] for each in world.events("Instance Unhealthy")] == ["site"]
    assert len(world.events("Incident Opened")) == 1
    world.deploy()
    world.run(600)
    cleared = world.events("Instance Unhealthy")[-1]
    assert (cleared["outcome"], cleared["rule"], cleared["revision"]) == ("healthy", "life-withdrawn", 2)
    assert len(world.events("Incident Resolved")) == 1


def test_a_new_rule_names_the_cause_of_an_open_case(world, cluster, deploy):
    line = "site-watchdog: the memory broker gave up"
    world.fleet.write(world.now, cluster.logs.head.id, f"{line}\r\n")
    world.fleet.impair(world.now + 100, cluster.logs.head.id)
    world.run(600)
    deploy(world, rule("memory broker gave up", line, cause="out-of-memory"))
    world.run(600)
    before, after = world.events("Instance Unhealthy")
    assert (before["cause"], after["cause"], after["rule"]) == ("status-check-failed", "out-of-memory", "site")
    assert before["case-id"] == after["case-id"]


def test_withdrawing_a_rule_revises_the_deaths_of_its_open_incident(world, deploy):
    deploy(world, rule("seats left", HARMLESS))
    pool = Group(world)
    nodes = [pool.launch([*HEALTHY, (200, script_lines(HARMLESS))], joins=True) for _ in range(3)]
    for node in nodes:
        pool.release(world.now + 700, node)
    world.run(1500)
    assert {verdict_on(world, node)["rule"] for node in nodes} == {"site"}
    world.deploy()
    world.run(600)
    assert {(verdict_on(world, node)["outcome"], verdict_on(world, node)["final"]) for node in nodes} == {
        ("expected", True)
    }
    assert len(world.events("Incident Opened")) == len(world.events("Incident Resolved")) == 1


def test_a_rule_that_has_nothing_to_do_with_them_leaves_cases_as_they_are(world, cluster, deploy):
    cluster.syslog(world.now + 600, cluster.launch(world.now, job=7), GONE)
    cluster.launch(world.now, job=8, joins_after=None, output=consoles.hung_mount())
    outputs = [broken(), *map(consoles.whole, ("host-unresolved", "init-killed", "command-not-found", "nfs-refused"))]
    for output in outputs:
        world.fleet.terminate(world.now + 200, Group(world).launch(output, joins=False).id, code=SELF)
    world.run(1500)
    before = world.events()
    assert len(world.events("Incident Opened")) == 6
    deploy(world, rule("seats left", HARMLESS))
    world.run(400)
    assert world.events() == before


def test_rewording_a_message_keeps_the_fingerprint_and_the_incident(world, deploy):
    pool, verdicts = Group(world), []
    for message in ("No seat is free on {server}.", "{server} has run out of licences: ask for more."):
        deploy(world, rule(r"no seats on (?P<server>\w+)", "no seats on flex", message=message))
        node = pool.launch(broken("licence-agent: no seats on flex"), joins=False)
        world.fleet.terminate(world.now + 200, node.id, code=SELF, last_words=SHUTDOWN)
        world.run(900)
        verdicts.append(verdict_on(world, node))
    old, new = verdicts
    assert (old["message"], new["message"]) == (
        "No seat is free on flex.",
        "flex has run out of licences: ask for more.",
    )
    assert old["fingerprint"] == new["fingerprint"]
    assert len(world.events("Incident Opened")) == 1


def causes_without(disabled, deploy):
    """By rule, the causes of a launch that no rule explains, a known one after it, and several kinds of death."""
    world = World(sweeping=False)
    deploy(world, f"disable = {list(disabled)}")
    cluster, fleet, now = Cluster(world), world.fleet, world.now
    for number, (code, message) in enumerate([("NewKindOfError", "It is new."), VCPU_LIMIT], 1):
        resource = replace(RESOURCE, name=f"p{number}")
        names = [resource.node_name(1)]
        cluster.ship(cluster.logs.launch_failed(now + 60 * number, resource, names, number, (code, message)))
    fleet.fail_launch(now, Machine())
    fleet.reclaim(now + 60, fleet.launch(now, Machine(lifecycle="spot", output=HEALTHY[:1])).id)
    for output in (broken(), [(0, consoles.out_of_memory())]):
        fleet.terminate(now + 100, fleet.launch(now, Machine(output=output)).id, code=SELF, last_words=SHUTDOWN[-1500:])
    cluster.syslog(now + 300, cluster.launch(now, job=7, output=HEALTHY[:1]), GONE)
    world.run(1500)
    assert not world.dead_letters()
    return {each["rule"]: each["cause"] for each in {e["case-id"]: e for e in world.events() if "rule" in e}.values()}


def test_disabling_a_rule_that_decides_a_verdict_leaves_the_other_verdicts(deploy):
    usual = causes_without([], deploy)
    assert {"launch-unexplained", "vcpu-quota"} <= {*usual, *usual.values()}
    for rule_id in usual.keys() & CAN_BE_DISABLED:
        others = {name: cause for name, cause in usual.items() if name != rule_id}
        assert others.items() <= causes_without([rule_id], deploy).items(), rule_id


def test_with_every_rule_disabled_each_launch_and_death_still_gets_a_verdict(deploy):
    assert {"unknown", "spot-interruption"} <= set(causes_without(CAN_BE_DISABLED, deploy).values())
