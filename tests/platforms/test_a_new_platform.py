"""A platform that is added to the registry, with no other change, reaches the stack, the pipeline and the commands."""

import json

import pytest
from aws_cdk import App

from coroner import platforms
from coroner.model.base import iso
from coroner.model.facts import only
from coroner.model.logs import LogLine
from coroner.model.settings import Settings
from coroner.model.subjects import Subject
from coroner.platforms.parallelcluster import CLUSTER_LOGS
from coroner.workflows.subscribe import subscribe
from coroner_cdk import CoronerStack
from coroner_sandbox import consoles
from coroner_sandbox.ec2 import Machine
from tests.cli.stored import command_for
from tests.fakes.log_groups import MemoryLogGroups
from tests.fakes.world import World
from tests.infra.templates import NO_BUNDLING
from tests.platforms import stardust
from tests.simulation.cluster import HEALTHY, SHUTDOWN

GROUP = "/stardust/orion"
SECRET = "hunter2hunter2"


@pytest.fixture(autouse=True)
def registered(monkeypatch, tmp_path):
    (tmp_path / "verdicts.toml").write_text(stardust.RULES)
    monkeypatch.setattr(platforms, "PLATFORMS", (stardust.platform(tmp_path), *platforms.PLATFORMS))


@pytest.fixture
def world():
    return World(Settings(log_groups=("/site/head-node",)))


def start(world, *words, output=HEALTHY):
    instance = world.fleet.launch(world.now, Machine(tags={"stardust:swarm": "orion"}, output=output))
    for after, word in words:
        world.log([LogLine(GROUP, "agents", world.now + after, f"agent star-1 on {instance.id}: {word}")])
    return instance


def recycle(world, instance, after):
    detail = {"instance": instance.id, "successor": "star-2", "note": f"asked with DB_PASSWORD={SECRET}"}
    event = {
        "source": "acme.stardust",
        "detail-type": "Node Recycled",
        "time": iso(world.now + after),
        "detail": detail,
    }
    world.send(event, at=world.now + after)
    world.fleet.terminate(world.now + after, instance.id, last_words=SHUTDOWN)


def test_the_stack_listens_to_its_events_and_may_read_its_logs():
    app = App(context=NO_BUNDLING)
    stack = CoronerStack(app, "Coroner")
    resources = app.synth().get_stack_artifact(stack.artifact_id).template["Resources"].values()
    patterns = [each["Properties"].get("EventPattern") for each in resources if each["Type"] == "AWS::Events::Rule"]
    assert {"source": ["acme.stardust"], "detail-type": ["Node Recycled"]} in patterns
    statements = [
        one for each in resources for one in each["Properties"].get("PolicyDocument", {}).get("Statement", [])
    ]
    allowed = {one["Sid"] for one in statements if "log-group:/stardust/*" in json.dumps(one.get("Resource"))}
    assert allowed == {"Subscribe", "Unsubscribe"}  # it names no streams of a node's own


def test_its_log_groups_get_its_own_filter(world):
    logs, cluster = MemoryLogGroups(world.clock), "/aws/parallelcluster/prod-202601150600"
    logs.create(GROUP)
    logs.create(cluster)
    logs.create("/site/head-node")
    world.clock.spawn(lambda: subscribe(world.context, logs, "destination"))
    world.run(30)
    assert [each.pattern for each in logs.filters(GROUP)] == ['?"agent "']
    assert [each.pattern for each in logs.filters(cluster)] == [CLUSTER_LOGS.pattern]
    (named,) = logs.filters("/site/head-node")
    assert (named.pattern.startswith(CLUSTER_LOGS.pattern), '"agent "' in named.pattern) == (True, False)


def test_its_fact_is_stored_and_its_intent_decides_the_verdict(world, monkeypatch, capsys):
    instance = start(world, (5, "started"), (60, "joined"))
    recycle(world, instance, 300)
    world.run(3600)
    (fact,) = only(stardust.Recycled, world.context.facts.lookup(Subject.INSTANCE.of(instance.id)))
    assert (fact.successor, fact.note) == ("star-2", "asked with DB_PASSWORD=[REDACTED]")
    (event,) = world.events("Instance Diagnosed")
    assert (event["outcome"], event["cause"], event["rule"]) == ("expected", "scale-down", "stardust-recycled")
    assert (event["cluster-name"], event["nodes"][0]["name"]) == ("orion", "star-1")
    assert event["message"] == "Stardust recycled the node to make room for star-2."
    story = json.loads(command_for(world, monkeypatch, capsys)("why", "--json", instance.id).out)
    assert "Recycled: asked with DB_PASSWORD=[REDACTED]" in [moment["text"] for moment in story["timeline"]]


def test_the_core_does_not_take_its_word_for_a_node_that_lost_work(world):
    instance = start(world, (5, "started"), (60, "joined"), (301, "lost job 77"))
    recycle(world, instance, 300)
    world.run(3600)
    last = world.events("Instance Diagnosed")[-1]
    assert (last["outcome"], last["rule"]) == ("failed", "life-died-under-job")
    assert [event["job"]["id"] for event in world.events("Job Interrupted")] == ["77"]


def test_a_sick_node_gets_its_first_aid(world):
    start(world, (5, "started"), (60, "joined"), (400, "silent"))
    world.run(900)
    (event,) = world.events("Instance Unhealthy")
    assert event["remedy"] == "Drain it first: `stardust cordon star-1`. Restart the agent."


def test_a_node_that_does_not_join_is_watched_like_any_other(world):
    start(world, (5, "started"), output=consoles.hung_mount())
    world.run(1200)
    assert [event["cause"] for event in world.events("Instance Unhealthy")] == ["shared-storage-mount"]
