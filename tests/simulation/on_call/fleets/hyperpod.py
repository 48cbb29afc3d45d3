"""SageMaker HyperPod, whose instances EC2 does not know."""

from coroner_sandbox import fleet_reports as reports
from tests.simulation.on_call.blame import XID_79
from tests.simulation.on_call.pages import NO_PACKAGE
from tests.simulation.on_call.shift import story

LOGS, NODE = reports.hyperpod_group("llm"), "i-0123456789abcdef0"
BEGIN, DONE, FAILED = (
    f"[SageMaker] {each}"
    for each in ("Downloading lifecycle scripts", "The lifecycle scripts succeeded.", "The lifecycle scripts failed.")
)
NO_CAPACITY = "We currently do not have sufficient capacity to launch new ml.p5.48xlarge instances. Please try again."


def scripts(shift, instance_id, *lines):
    """Each line is its second and its text."""
    for second, text in lines:
        shift.log(LOGS, f"LifecycleConfig/workers/{instance_id}", shift.start + second, *text.splitlines())


def is_in_cluster(shift, status="Running"):
    reply = {"NodeDetails": {"InstanceStatus": {"Status": status}}} if status else {}
    shift.world.ports.services.replies["sagemaker:DescribeClusterNode"] = reply


@story(watch=({"team": ("ml",)},))
def hyperpod_nodes_come_and_go_and_teach_a_baseline(shift):
    steps = [(1, BEGIN), (20, "Mounting /fsx\nwarning: the rack map is old\nStarting the agent")]
    for number in range(5):
        scripts(shift, f"i-{number:017x}", *steps, (90, DONE))
    shift.send(reports.cluster_event(shift.start + 900, "llm", None, f"i-{0:017x}"))
    shift.run_until(20)
    shift.assert_nothing_was_raised()
    scripts(shift, NODE, *((1200 + at, text) for at, text in [*steps, (60, NO_PACKAGE), (61, FAILED)]))
    shift.run_until(24)
    assert shift.cause_of(NODE) == "package-install"
    shift.run_until(55)
    verdict = shift.verdict_on(NODE)
    assert [verdict[each] for each in ("cause", "final", "cluster-name")] == ["package-install", True, "llm"]
    assert (verdict["instance"]["queue"], verdict["baseline"] is not None) == ("workers", True)
    assert not [each for each in shift.world.ec2.console_reads if each[1] == NODE]
    assert shift.coroner("why", NODE)["verdict"]["cause"] == "package-install"


@story()
def a_lifecycle_script_hangs(shift):
    is_in_cluster(shift, "Pending")
    scripts(shift, NODE, (1, BEGIN), (30, "+ mount -t lustre fs-0a1b.fsx.us-east-1.amazonaws.com@tcp:/k3m7 /fsx"))
    shift.run_until(18)
    assert shift.cause_of(NODE) == "shared-storage-mount"


@story()
def only_an_event_tells_of_failed_scripts(shift):
    text = (
        f'Instance {NODE} failed to provision with the following error: "Lifecycle scripts did not run successfully."'
    )
    shift.send(reports.cluster_event(shift.start + 60, "llm", text, NODE))
    shift.send(reports.cluster_event(shift.start + 60, "llm", NO_CAPACITY))
    shift.run_until(25)
    assert shift.cause_of(NODE) == "user-script"
    assert {(each["cause"], each["cluster-name"]) for each in shift.world.events("Launch Failed")} == {
        ("insufficient-capacity", "llm")
    }


@story()
def hyperpod_replaces_a_node_and_reboots_another(shift):
    rebooted, provoked = "i-0000000000000000a", "i-0000000000000000b"
    is_in_cluster(shift)
    for each, line in ((NODE, XID_79), (provoked, "NVRM: Xid (PCI:0000:53:00): 13, pid=12, Graphics Exception")):
        shift.log(
            LOGS,
            f"SagemakerHealthMonitoringAgent/workers/{each}",
            shift.start + 60,
            reports.agent_line(shift.start + 60, line),
        )
    for each in (NODE, rebooted):
        shift.send(reports.node_health(shift.start + 70, "llm", each, "NvidiaErrorTerminate"))
    shift.send(reports.node_health(shift.start + 600, "llm", rebooted, None))
    shift.run_until(8)
    assert [shift.cause_of(each) for each in (NODE, rebooted, provoked)] == ["gpu-hardware", "gpu-hardware", None]
    verdict = shift.verdict_on(NODE)
    assert "79" in verdict["evidence"][0]["text"]
    assert f"batch-replace-cluster-nodes --cluster-name llm --node-ids {NODE}" in verdict["remedy"]
    shift.run_until(20)
    is_in_cluster(shift, None)
    shift.run_until(45)
    assert [(shift.cause_of(each), shift.verdict_on(each)["final"]) for each in (NODE, rebooted)] == [
        ("gpu-hardware", True),
        ("none", False),
    ]


@story()
def an_update_runs_the_scripts_again(shift):
    is_in_cluster(shift, "SystemUpdating")
    scripts(
        shift, NODE, (1, BEGIN), (60, DONE), (900, BEGIN), (950, NO_PACKAGE), (960, FAILED), (1800, BEGIN), (1860, DONE)
    )
    shift.run_until(25)
    assert shift.cause_of(NODE) == "package-install"
    shift.run_until(40)
    assert shift.cause_of(NODE) == "none"


@story()
def events_that_say_less_or_more_than_it_seems(shift):
    def send(description, level="Error", **metadata):
        event = reports.cluster_event(shift.start + 60, "llm", None, NODE)
        event["detail"]["EventDetails"] |= {
            "Description": description,
            "EventLevel": level,
            "EventDetails": {"EventMetadata": metadata},
        }
        shift.send(event)

    failure = {"EventMetadata": {"Instance": {"FailureMessage": NO_CAPACITY}}}
    shift.world.ports.services.replies["sagemaker:DescribeClusterEvent"] = {"EventDetails": {"EventDetails": failure}}
    for _ in range(4):  # a call may fail
        send("Instance creation in Cluster llm and InstanceGroup workers failed", Cluster=None, Instance=None)
    send("1 node(s) lost orchestration-ready status", "Warn", Cluster={"FailureMessage": "Failed to provision"})
    send(
        f"Failed to update Instance lifecycle script execution status for {NODE}", Instance={"FailureMessage": "Retry"}
    )
    shift.run_until(25)
    assert "insufficient-capacity" in {each["cause"] for each in shift.world.events("Launch Failed")}
    assert shift.cause_of(NODE) != "user-script"
