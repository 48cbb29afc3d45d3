"""On each platform: a routine end, a failure to join or bootstrap, and a death under work."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

from coroner_sandbox import consoles, stories
from coroner_sandbox import fleet_reports as reports
from coroner_sandbox.ec2 import Machine
from coroner_sandbox.ec2.fleet import SELF
from coroner_sandbox.stories import BOOT_SECONDS, diagnosed
from tests.e2e.scenarios import scenario
from tests.e2e.test_asking import printed
from tests.e2e.test_sick_nodes import UNHEALTHY, XID_79
from tests.simulation.on_call.fleets.hyperpod import BEGIN, DONE, FAILED
from tests.simulation.on_call.fleets.pcs import TIMED_OUT
from tests.simulation.on_call.pages import NO_PACKAGE

PANIC = "Kernel panic - not syncing: Fatal exception in interrupt\r\n"


def together(*plays):
    with ThreadPoolExecutor(len(plays)) as pool:
        return list(pool.map(lambda play: play(), plays))


def launch(sandbox, tags, output=None, **machine):
    return sandbox.fleet.launch(Machine(tags=tags, output=output or consoles.healthy(), **machine))


def end(sandbox, instance, last_words=None, **how):
    time.sleep(BOOT_SECONDS)
    sandbox.fleet.terminate(instance.id, last_words=last_words or consoles.shutdown(), **how)
    return time.time()


def by_rule(sandbox, instance_id, rule):
    return diagnosed(sandbox, instance_id, lambda detail: detail["rule"] == rule)["detail"]


def assert_raised_nothing(sandbox, verdict):
    events = sandbox.consumer.about(verdict["instance"]["id"])
    assert {each["detail"]["outcome"] for each in events} == {"expected"}, events


@scenario
def group(sandbox):
    def taken_out(why, rule):
        instance = launch(sandbox, {"aws:autoscaling:groupName": "web"})
        sandbox.send(reports.taken_out(end(sandbox, instance), "web", instance.id, why))
        return by_rule(sandbox, instance.id, rule)

    def abandoned():
        instance = launch(sandbox, {"aws:autoscaling:groupName": "hooked"}, consoles.whole("nfs-refused"))
        text = "Instance failed to complete user's Lifecycle Action: token 1f0c was abandoned: Heartbeat Timeout"
        sandbox.send(
            reports.activity("Launch Unsuccessful", end(sandbox, instance), "hooked", instance.id, StatusMessage=text)
        )
        return diagnosed(sandbox, instance.id)["detail"]

    return together(
        lambda: taken_out(reports.SCALE_IN, "group-scaled-in"),
        abandoned,
        lambda: taken_out(reports.BALANCER, "group-balancer-check"),
    )


def test_auto_scaling(sandbox, group):
    assert [each["cause"] for each in group] == ["scale-down", "shared-storage-mount", "node-unresponsive"]
    assert_raised_nothing(sandbox, group[0])


@scenario
def batch(sandbox):
    tags = reports.batch_tags("reads")

    def idle():
        instance = launch(sandbox, tags)
        sandbox.send(reports.host_changed(time.time(), instance.id))
        sandbox.send(
            reports.taken_out(end(sandbox, instance), tags["aws:autoscaling:groupName"], instance.id, reports.SCALE_IN)
        )
        return by_rule(sandbox, instance.id, "group-scaled-in")

    def task():
        instance = launch(sandbox, {"aws:autoscaling:groupName": "render", "AmazonECSManaged": ""})
        sandbox.send(reports.host_changed(time.time(), instance.id))
        sandbox.send(
            reports.task_changed(end(sandbox, instance, PANIC), "7c1e" * 8, "STOPPED", reports.host_ended(instance.id))
        )
        return diagnosed(sandbox, instance.id, lambda detail: detail["jobs"])["detail"]

    def blocked():
        sandbox.send(
            reports.queue_blocked(
                time.time(), "1" + stories.BATCH_JOB[1:], "MISCONFIGURATION:JOB_RESOURCE_REQUIREMENT - Too big"
            )
        )
        return sandbox.consumer.wait_for("main", "Launch Failed")["detail"]

    return together(
        idle,
        lambda: sandbox.consumer.wait_for(launch(sandbox, tags).id, UNHEALTHY)["detail"],
        lambda: stories.batch_host(sandbox)[0]["detail"],
        task,
        blocked,
    )


def test_batch_and_ecs(sandbox, batch, coroner):
    causes = ["scale-down", "cluster-join", "out-of-memory", "kernel-panic", "unsupported-configuration"]
    assert [each["cause"] for each in batch] == causes
    assert_raised_nothing(sandbox, batch[0])
    assert printed(coroner, "why", stories.BATCH_JOB)[0]["verdict"]["cause"] == "out-of-memory"


def test_a_jobs_environment_never_reaches_a_queue(sandbox):
    """The stack's own rules and transformers, with a queue of the test's in place of the stack's."""
    events, sqs = (sandbox.endpoint.session.client(each) for each in ("events", "sqs"))
    url = sqs.create_queue(QueueName="overheard")["QueueUrl"]
    arn = sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]
    for rule in events.list_rules()["Rules"]:
        if json.loads(rule.get("EventPattern") or "{}").get("source") in (["aws.ecs"], ["aws.batch"]):
            (target,) = events.list_targets_by_rule(Rule=rule["Name"])["Targets"]
            events.put_rule(Name=(name := f"copy-{rule['Name'][-50:]}"), EventPattern=rule["EventPattern"])
            events.put_targets(Rule=name, Targets=[target | {"Arn": arn}])
    now, lost = time.time(), reports.host_ended("i-0000000000000dead")
    wanted = [
        reports.task_changed(now, "1" * 32, "STOPPED", lost),
        reports.job_changed(now, "2", "RUNNABLE", [(now, lost)]),
        reports.queue_blocked(now, "3", "UNDETERMINED - Batch job is blocked, root cause is undetermined."),
    ]
    unwanted = [
        reports.task_changed(now, "4" * 32, "RUNNING"),
        reports.task_changed(now, "5" * 32, "STOPPED", "Essential container in task exited"),
        reports.job_changed(now, "6", "FAILED", [(now, "Essential container in task exited")]),
        reports.host_changed(now, "i-0000000000000dead", version=90),
    ]
    for each in (*unwanted, *wanted):
        sandbox.send(each)
    bodies = [each["Body"] for each in sqs.receive_message(QueueUrl=url, MaxNumberOfMessages=10)["Messages"]]
    assert [json.loads(each)["detail-type"] for each in bodies] == [each["detail-type"] for each in wanted]
    assert all(reports.SECRET in json.dumps(each) for each in wanted)
    assert not [each for each in bodies if reports.SECRET in each]


@scenario
def kubernetes(sandbox):
    def ended(message, fields, rule, last_words=None):
        instance = launch(sandbox, reports.karpenter_tags("serve"))
        sandbox.fleet.tag(instance.id, {"karpenter.sh/nodeclaim": "default-x7k2p"}, after=1)
        node = {"Node": {"name": f"ip-{instance.address.replace('.', '-')}.ec2.internal"}}
        line = reports.karpenter_line(time.time() + 2, message, fields(node))
        sandbox.log("/aws/containerinsights/serve/application", "karpenter", line)
        end(sandbox, instance, last_words)
        return diagnosed(sandbox, instance.id, lambda detail: rule in (detail["rule"], detail["cause"]))["detail"]

    def refused():
        instance = sandbox.fleet.launch(
            Machine(tags={"eks:cluster-name": "serve", "eks:nodegroup-name": "gpu"}, output=consoles.healthy()),
            after=-200,
        )
        for at in (time.time() - 150, time.time()):
            sandbox.log("/aws/eks/serve/cluster", "authenticator-3f2a", *reports.refusal_lines(at, instance.id), at=at)
        return sandbox.consumer.wait_for(instance.id, UNHEALTHY)["detail"]

    return together(
        lambda: ended(
            "disrupting node(s)",
            lambda node: {"command": "Empty/1", "disrupted-nodes": [node]},
            "karpenter-consolidated",
        ),
        lambda: stories.karpenter_node(sandbox)[0]["detail"],
        refused,
        lambda: ended("deleting unhealthy node", lambda node: node, "kernel-panic", PANIC),
    )


def test_eks_and_karpenter(sandbox, kubernetes):
    assert [each["rule"] for each in kubernetes[1:3]] == ["nodeadm-failed", "eks-identity-refused"]
    assert [each["cause"] for each in kubernetes] == ["scale-down", "cluster-join", "cluster-join", "kernel-panic"]
    assert_raised_nothing(sandbox, kubernetes[0])


@scenario
def pcs(sandbox):
    cluster = "pcs_k3v9w2m7qa"

    def log(*records):
        sandbox.log(f"/aws/vendedlogs/pcs/cluster/{cluster}", f"AWSLogs/PCS/{cluster}/all.log", *records)

    def scaling(name, instance, status, reason):
        log(reports.pcs_scaling(time.time(), cluster, name, status, reason, instance_id=instance.id))

    def node(name):
        scaling(name, instance := launch(sandbox, reports.pcs_tags(cluster)), "LAUNCHED", "SCHEDULER_REQUESTED")
        scaling(name, instance, "ACTIVE", "BOOTSTRAP_SUCCESS")
        return instance

    def idle():
        end(sandbox, instance := node("cpu-1"))
        scaling("cpu-1", instance, "TERMINATED", "SCHEDULER_REQUESTED")
        return by_rule(sandbox, instance.id, "pcs-idle")

    def unregistered():
        end(sandbox, instance := launch(sandbox, reports.pcs_tags(cluster), [(1, TIMED_OUT)]), code=SELF)
        return diagnosed(sandbox, instance.id)["detail"]

    def crashed():
        log(
            reports.pcs_scheduler(
                time.time(), cluster, "sched: Allocate JobId=7701 NodeList=cpu-2 #CPUs=8 Partition=cpu"
            )
        )
        at = end(sandbox, instance := node("cpu-2"), PANIC)
        log(reports.pcs_scheduler(at, cluster, "Killing JobId=7701 on failed node cpu-2"))
        scaling("cpu-2", instance, "TERMINATED", "UNHEALTHY_NODE")
        return diagnosed(sandbox, instance.id, lambda detail: any(each["fate"] == "killed" for each in detail["jobs"]))[
            "detail"
        ]

    return together(idle, unregistered, crashed)


def test_pcs(sandbox, pcs):
    assert [each["cause"] for each in pcs] == ["scale-down", "cluster-join", "kernel-panic"]
    assert pcs[2]["jobs"][0]["id"] == "7701"
    assert_raised_nothing(sandbox, pcs[0])


WELL, BROKEN, FAULTY = (f"i-0aaaaaaaaaaaaaaa{number}" for number in range(3))


@scenario
def hyperpod(sandbox):
    group = reports.hyperpod_group("llm")
    sandbox.log(group, f"LifecycleConfig/workers/{WELL}", BEGIN, DONE)
    sandbox.send(reports.cluster_event(time.time(), "llm", None, WELL))
    sandbox.log(group, f"LifecycleConfig/workers/{BROKEN}", BEGIN, *NO_PACKAGE.splitlines(), FAILED)
    sandbox.log(group, f"SagemakerHealthMonitoringAgent/workers/{FAULTY}", reports.agent_line(time.time(), XID_79))
    sandbox.send(reports.node_health(time.time(), "llm", FAULTY, "NvidiaErrorTerminate"))
    sick = sandbox.consumer.wait_for(FAULTY, UNHEALTHY, lambda detail: detail["rule"] == "gpu-off-the-bus")
    return sandbox.consumer.wait_for(BROKEN, UNHEALTHY)["detail"], sick["detail"]


def test_hyperpod(sandbox, hyperpod, coroner):
    assert [(each["cause"], each["cluster-name"]) for each in hyperpod] == [
        ("package-install", "llm"),
        ("gpu-hardware", "llm"),
    ]
    assert not sandbox.consumer.about(WELL)
    for target in (BROKEN, "llm/workers"):
        assert "No match for argument" in coroner("logs", target).stdout
    assert "fallen off the bus" in coroner("logs", FAULTY).stdout


@scenario
def patrolled(sandbox):
    instance = launch(sandbox, {"aws:autoscaling:groupName": "trainers"}, type="p5.48xlarge")
    sandbox.fleet.write(instance.id, f"[ 9000.100000] {XID_79.removeprefix('kernel: ')}\r\n", after=BOOT_SECONDS)
    return sandbox.consumer.wait_for(instance.id, UNHEALTHY)["detail"]


def test_the_patrol_finds_a_fallen_gpu(patrolled):
    assert (patrolled["cause"], patrolled["cluster-name"]) == ("gpu-hardware", "trainers")
