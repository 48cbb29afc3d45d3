"""EKS, Karpenter and Auto Mode."""

from coroner.model.identifiers import hostname_of
from coroner_sandbox import fleet_reports as reports
from coroner_sandbox.ec2 import Machine
from tests.diagnosis.logs import PANIC
from tests.simulation.on_call.pages import WORKERS
from tests.simulation.on_call.shift import BOOTED, MINUTE, story

KARPENTER = reports.karpenter_tags("train")
NODE_GROUP = {**WORKERS, "eks:cluster-name": "train", "eks:nodegroup-name": "gpu"}
PODS, CONTROL_PLANE = "/aws/containerinsights/train/application", "/aws/eks/train/cluster"
NODEADM = [
    (30, 'nodeadm[1620]: fatal cli/main.go:35 Command failed {"error": "CIDR is missing in cluster configuration"}\n')
]


def node(shift, joins_after=90, **machine):
    instance = shift.launch(KARPENTER, **machine)
    shift.fleet.tag(shift.start + joins_after, instance.id, {"karpenter.sh/nodeclaim": f"default-{instance.id[-5:]}"})
    return instance


def name_of(instance):
    return f"{hostname_of(instance.address)}.ec2.internal"


def karpenter(shift, at, message, **fields):
    shift.log(PODS, "karpenter-5d8", at, reports.karpenter_line(at, message, fields))


@story()
def karpenter_ends_nodes_as_a_routine(shift):
    """With no log, the last two are only known to have been ended on request. One of them at 15 minutes."""
    empty, drifted, old, expired, unlogged, slow = nodes = [*(node(shift) for _ in range(5)), node(shift, 8 * MINUTE)]
    at = shift.start + 14 * MINUTE
    for each, why in ((empty, {"command": "Empty/1f0c: delete"}), (drifted, {"reason": "drifted"})):
        karpenter(shift, at, "disrupting node(s)", **why, **{"disrupted-nodes": [{"Node": {"name": name_of(each)}}]})
    words = f"disrupting nodeclaim(s) via delete, terminating 1 nodes (2 pods) {name_of(old)}/c6i.large/spot"
    karpenter(shift, at, words, reason="underutilized")
    karpenter(shift, at, "deleting expired nodeclaim", NodeClaim={"name": f"default-{expired.id[-5:]}"})
    for each in nodes:
        shift.end(each, 15)
    shift.run_until(40)
    shift.assert_nothing_was_raised()
    for each, words in {
        empty.id: "empty",
        drifted.id: "drifted",
        old.id: "underutilized",
        expired.id: "expireAfter",
    }.items():
        assert words in shift.verdict_on(each)["message"]
    assert [shift.cause_of(each) for each in (unlogged, slow)] == ["requested"] * 2


@story()
def karpenters_nodes_never_join(shift):
    silent, loud = shift.launch(KARPENTER), shift.launch(KARPENTER, [*NODEADM, (50, BOOTED[0][1])])
    for each in (silent, loud):
        shift.end(each, 15.2)
    shift.run_until(14.5)
    for _ in ("while they run", "and at their death"):
        assert [shift.verdict_on(each.id)["rule"] for each in (silent, loud)] == ["life-not-joined", "nodeadm-failed"]
        shift.run_until(45)
    verdict = shift.verdict_on(silent.id)
    assert (verdict["final"], verdict["stage"], verdict["cluster-name"]) == (True, "bootstrap", "train")
    assert "karpenter.sh/nodeclaim" in verdict["evidence"][0]["text"]
    assert len(shift.incidents("open", "quiet")) == 1


@story()
def a_karpenter_that_cannot_tag(shift):
    shift.fleet.launch(shift.start - 7200, Machine(tags=KARPENTER), announce=False)
    shift.end(shift.launch(KARPENTER), 15.2)
    shift.run_until(40)
    shift.assert_nothing_was_raised()


@story()
def karpenter_replaces_sick_nodes(shift):
    hung, starved = node(shift), node(shift)
    shift.fleet.write(shift.start + 1500, starved.id, PANIC)
    for each in (hung, starved):
        karpenter(shift, shift.end(each, 30) - 20, "deleting unhealthy node", Node={"name": name_of(each)})
    shift.run_until(55)
    assert [shift.cause_of(each) for each in (hung, starved)] == ["node-unresponsive", "kernel-panic"]
    assert shift.coroner("why", name_of(hung))["verdict"]["nodes"][0]["name"] == name_of(hung)


@story()
def a_node_group_lists_its_failures(shift):
    loud, unlisted = shift.launch(NODE_GROUP, [*NODEADM, (50, BOOTED[0][1])]), shift.launch(NODE_GROUP)
    silent = shift.launch(NODE_GROUP)
    issue = {
        "code": "NodeCreationFailure",
        "message": "Instances failed to join the kubernetes cluster",
        "resourceIds": [silent.id, loud.id],
    }
    shift.world.ports.services.replies["eks:DescribeNodegroup"] = lambda **_: {
        "nodegroup": {"status": "CREATING", "health": {"issues": [issue] * (shift.world.now > shift.start + 1000)}}
    }
    shift.run_until(45)
    assert [shift.verdict_on(each.id)["rule"] for each in (silent, loud)] == ["life-not-joined", "nodeadm-failed"]
    assert "NodeCreationFailure" in shift.verdict_on(silent.id)["evidence"][0]["text"]
    assert shift.verdict_on(unlisted.id) is None


@story()
def the_authenticator_refuses_a_node(shift):
    """It also refuses a bastion, and a pod on a node that has joined."""
    refused, bastion, joined = shift.launch(NODE_GROUP), shift.launch({}), node(shift)
    for minute in range(1, 12):
        for each in (refused, bastion, *[joined] * (minute > 6)):
            at = shift.start + minute * MINUTE
            shift.log(CONTROL_PLANE, "authenticator-3f2a", at, *reports.refusal_lines(at, each.id))
    shift.run_until(12)
    verdict = shift.verdict_on(refused.id)
    assert (verdict["rule"], "create-access-entry" in verdict["remedy"]) == ("eks-identity-refused", True)
    assert [shift.verdict_on(each.id) for each in (bastion, joined)] == [None, None]
    shift.run_until(30)
    assert shift.cause_of(refused) == "none"


@story()
def auto_mode(shift):
    """Nothing is known to tag its nodes when they register, so an end at 15 minutes proves nothing."""
    tags = {**KARPENTER, "eks:kubernetes-node-pool-name": "general-purpose"}
    idle, crashed = shift.launch(tags), shift.launch(tags)
    shift.fleet.write(shift.start + 800, crashed.id, PANIC)
    at = shift.end(idle, 15.2) - 30
    line = reports.karpenter_line(
        at,
        "disrupting node(s)",
        {"command": "Empty/1", "disrupted-nodes": [{"Node": {"name": idle.id}}]},
        shipped=False,
    )
    shift.log("/my/auto-mode", "compute", at, line)
    shift.end(crashed, 15.2)
    shift.run_until(40)
    assert [shift.cause_of(each) for each in (idle, crashed)] == ["scale-down", "kernel-panic"]
    verdict = shift.verdict_on(crashed.id)
    assert (verdict["instance"]["queue"], verdict["nodes"][0]["name"]) == ("general-purpose", crashed.id)


@story()
def a_disruption_that_was_called_off(shift):
    instance = node(shift)
    listed = {"disrupted-nodes": [{"Node": {"name": name_of(instance)}}]}
    karpenter(shift, shift.start + 300, "disrupting node(s)", command="Underutilized/1: replace", **listed)
    shift.fleet.write(
        shift.start + 70 * MINUTE,
        instance.id,
        "[4200.1] Out of memory: Killed process 2211 (kubelet) total-vm:2000000kB\n",
    )
    shift.end(instance, 72)
    shift.run_until(98)
    assert shift.cause_of(instance) == "out-of-memory"


@story()
def an_untagged_orphan_excuses_nobody(shift):
    shift.fleet.launch(shift.start - 7200, Machine(tags=KARPENTER), announce=False)
    node(shift)
    shift.end(silent := shift.launch(KARPENTER), 15.2)
    shift.run_until(40)
    assert shift.cause_of(silent) == "cluster-join"


@story()
def only_the_console_shows_that_it_never_joined(shift):
    """Its group lists nothing, or Karpenter is down and does not end it."""
    broken = [shift.launch(each, [*NODEADM, (50, BOOTED[0][1])]) for each in (NODE_GROUP, KARPENTER)]
    well = shift.launch(NODE_GROUP)
    shift.run_until(50)
    assert ([shift.verdict_on(each.id)["rule"] for each in broken], shift.verdict_on(well.id)) == (
        ["nodeadm-failed"] * 2,
        None,
    )


@story()
def refusals_that_pass_or_are_of_a_stranger(shift):
    instance = shift.launch(NODE_GROUP)
    for minute, caller in ((1, instance.id), *((each, "i-0fedcba9876543210") for each in range(1, 8))):
        at = shift.start + minute * MINUTE
        shift.log(CONTROL_PLANE, "authenticator-3f2a", at, *reports.refusal_lines(at, caller))
    shift.end(instance, 9)
    shift.run_until(35)
    shift.assert_nothing_was_raised()


@story()
def auto_modes_log_shows_no_registration(shift):
    instance = shift.launch({**KARPENTER, "eks:kubernetes-node-pool-name": "general-purpose"})
    karpenter(shift, shift.start + 5, "launched nodeclaim", **{"provider-id": f"aws:///us-east-1a/{instance.id}"})
    shift.end(instance, 15.2)
    shift.run_until(40)
    assert shift.cause_of(instance) == "cluster-join"
