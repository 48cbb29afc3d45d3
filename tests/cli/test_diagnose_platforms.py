"""`coroner diagnose` on platforms' saved logs, and on what their `describe` commands print."""

import json

import pytest

from coroner_sandbox import fleet_reports as reports
from tests.cli.diagnosing import INSTANCE, PANIC, diagnose, saved

AT, OTHER = 1_798_192_800, "i-0fedcba9876543210"
NODE = {"Node": {"name": "ip-10-0-1-7.ec2.internal"}}
CLAIM = {"controller": "nodeclaim.lifecycle", "NodeClaim": {"name": "default-x7k2p"}}
PROVIDER = {"provider-id": f"aws:///us-east-1a/{INSTANCE}"}


def activity(instance_id, why, at=AT):
    detail = reports.taken_out(at, "web", instance_id, why)["detail"]
    kept = {key: detail[key] for key in ("ActivityId", "AutoScalingGroupName", "Description", "Cause", "StartTime")}
    return kept | {"StatusCode": "Successful", "Progress": 100, "Details": json.dumps(detail["Details"])}


def karpenter(*lines):
    launched = [(0, "launched nodeclaim", CLAIM | PROVIDER), *lines]
    return "\n".join(reports.karpenter_line(AT + at, *rest, shipped=False) for at, *rest in launched)


def pcs(*records):
    return "\n".join(
        reports.pcs_scaling(AT + 60 * n, "pcs_k3", "gpu-1", *each, instance_id=INSTANCE)
        for n, each in enumerate(records)
    )


LOST = reports.host_ended(INSTANCE)
ISSUE = {
    "code": "NodeCreationFailure",
    "message": "Instances failed to join the kubernetes cluster",
    "resourceIds": [INSTANCE],
}
INVALID = {
    "computeEnvironmentName": "lab",
    "state": "ENABLED",
    "status": "INVALID",
    "statusReason": "CLIENT_ERROR - Not authorized to perform sts:AssumeRole",
}
SCRIPTS = (
    f'Instance {INSTANCE} failed to provision with the following error: "Lifecycle scripts did not run successfully."'
)
SAMPLES = {
    "activities": (
        {"Activities": [activity(INSTANCE, reports.BALANCER), activity(OTHER, reports.SCALE_IN)]},
        ["node-unresponsive", "scale-down"],
    ),
    "jobs": ({"jobs": [reports.job_changed(AT, "4c75", "FAILED", [(AT, LOST)])["detail"]]}, ["unknown"]),
    "tasks": ({"tasks": [reports.task_changed(AT, "7c1e", "STOPPED", LOST)["detail"]], "failures": []}, ["unknown"]),
    "environments": ({"computeEnvironments": [INVALID]}, ["iam-denied"]),
    "node group": ({"nodegroup": {"status": "CREATE_FAILED", "health": {"issues": [ISSUE]}}}, ["cluster-join"]),
    "cluster": (
        {"ClusterArn": "arn:cluster/k3", "ClusterName": "llm", "ClusterStatus": "Failed", "FailureMessage": SCRIPTS},
        ["user-script"],
    ),
    "nodes": (
        {
            "ClusterNodeSummaries": [
                {"InstanceId": INSTANCE, "InstanceStatus": {"Status": "Failure", "Message": "NvidiaErrorTerminate"}}
            ]
        },
        ["gpu-hardware"],
    ),
    "an event": (reports.node_health(AT, "llm", INSTANCE, "NvidiaErrorReboot"), ["gpu-hardware"]),
    "consolidation": (
        karpenter(
            (60, "registered nodeclaim", CLAIM | NODE | PROVIDER),
            (900, "disrupting node(s)", {"command": "Empty/1", "disrupted-nodes": [CLAIM | NODE]}),
        ),
        ["scale-down"],
    ),
    "timeout": (
        karpenter((900, "terminating due to timeout", CLAIM | {"reason": "registration_timeout"})),
        ["cluster-join"],
    ),
    "authenticator": ("\n".join(reports.refusal_lines(AT, INSTANCE)), ["cluster-join"]),
    "pcs idle": (
        pcs(
            ("LAUNCHED", "SCHEDULER_REQUESTED"), ("ACTIVE", "BOOTSTRAP_SUCCESS"), ("TERMINATED", "SCHEDULER_REQUESTED")
        ),
        ["scale-down"],
    ),
    "pcs failed": (pcs(("LAUNCHED", "SCHEDULER_REQUESTED"), ("TERMINATED", "BOOTSTRAP_FAILED")), ["unknown"]),
}


def text_of(sample):
    return sample if isinstance(sample, str) else json.dumps(sample, indent=4)


@pytest.mark.parametrize("pasted", [False, True])
@pytest.mark.parametrize("name", SAMPLES)
def test_each_gives_its_instances_verdicts(capsys, tmp_path, name, pasted):
    sample, causes = SAMPLES[name]
    text = (
        f"$ aws describe-it --region us-east-1\n{text_of(sample)}\n$ ".replace("\n", "\r\n")
        if pasted
        else text_of(sample)
    )
    found = diagnose(capsys, saved(tmp_path / "saved.txt", text))
    assert found.causes == causes
    assert [each["instance-id"] for each in found.verdicts[0]["nodes"]] == (
        [] if name == "environments" else [INSTANCE]
    )
    assert reports.SECRET not in json.dumps(found.verdicts)


def test_a_console_beside_it_gives_the_root_and_the_job_stays_named(capsys, tmp_path):
    saved(tmp_path / "jobs.json", text_of(SAMPLES["jobs"][0]))
    saved(tmp_path / "console.json", json.dumps({"InstanceId": INSTANCE, "Output": f"{PANIC}\n"}))
    (verdict,) = diagnose(capsys, tmp_path).verdicts
    assert (verdict["cause"], verdict["jobs"]) == ("kernel-panic", [{"id": "4c75", "attempt": 1, "fate": "killed"}])


def test_the_newest_activity_comes_first(capsys, tmp_path):
    failures = [activity(OTHER, reports.BALANCER, AT + 86400), activity(INSTANCE, reports.BALANCER)]
    found = diagnose(capsys, saved(tmp_path / "saved.txt", text_of({"Activities": failures})))
    assert [each["nodes"][0]["instance-id"] for each in found.verdicts] == [OTHER, INSTANCE]


@pytest.mark.parametrize(
    "mangle",
    [lambda text: text[:-60], lambda text: text.replace('"AutoScalingGroupName": "web"', '"AutoScalingGroupName": 7')],
)
def test_one_that_is_cut_short_or_misshapen_is_read_as_text(capsys, tmp_path, mangle):
    found = diagnose(capsys, saved(tmp_path / "saved.txt", mangle(text_of(SAMPLES["activities"][0]))))
    assert found.verdicts[0]["rule"] == "group-replaced-instance"


def test_another_tasks_error_and_an_environment_are_not_a_hosts_log(capsys, tmp_path):
    full = reports.task_changed(AT, "9d0a", "STOPPED", "CannotPullContainerError: no space left on device")["detail"]
    both = {"tasks": [*SAMPLES["tasks"][0]["tasks"], full]}
    assert diagnose(capsys, saved(tmp_path / "both.json", text_of(both))).causes == ["unknown"]
    assert diagnose(capsys, saved(tmp_path / "one.json", text_of({"tasks": [full]}))).causes == ["disk-full"]
    job = reports.job_changed(AT, "4c75", "SUCCEEDED")["detail"] | {"parameters": {"note": "ERROR: upload failed"}}
    assert diagnose(capsys, saved(tmp_path / "job.json", text_of({"jobs": [job]}))).causes == ["no-evidence"]


def test_a_grant_clears_a_refusal_and_a_termination_that_failed_is_none(capsys, tmp_path):
    answer, refusal = reports.refusal_lines(AT, INSTANCE)
    grant = refusal.replace("access denied", "access granted").replace(
        'error="identity is not mapped"', 'username="system:node:a"'
    )
    found = diagnose(capsys, saved(tmp_path / "log.txt", "\n".join([answer, refusal, answer, grant])))
    assert "cluster-join" not in found.causes
    protected = {"Activities": [activity(INSTANCE, "an instance refresh") | {"StatusCode": "Failed"}]}
    assert "requested" not in diagnose(capsys, saved(tmp_path / "saved.txt", text_of(protected))).causes


def test_a_pattern_hides_what_a_document_says(capsys, tmp_path):
    found = diagnose(capsys, "--redact", "align-reads", saved(tmp_path / "jobs.json", text_of(SAMPLES["jobs"][0])))
    assert (found.causes, "align-reads" in json.dumps(found.verdicts)) == (["unknown"], False)
