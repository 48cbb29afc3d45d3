"""What Auto Scaling, ECS, Batch, Karpenter, EKS, PCS and HyperPod send and log, in the shapes of their docs."""

import json
import uuid
from collections.abc import Mapping, Sequence
from typing import Any

from coroner.model.base import iso
from coroner_sandbox.ec2.events import ACCOUNT, REGION

Event = dict[str, Any]

SECRET = "correct-horse-battery"
"""What a user has put in a job's environment."""
SCALE_IN = "a difference between desired and actual capacity, shrinking the capacity from 3 to 2"
BALANCER = "an ELB system health check failure"
ALREADY_DEAD = "an EC2 health check indicating it has been terminated or stopped"


def event(source: str, detail_type: str, at: float, detail: Mapping[str, Any]) -> Event:
    return {
        "version": "0",
        "id": str(uuid.uuid4()),
        "detail-type": detail_type,
        "source": source,
        "account": ACCOUNT,
        "time": f"{iso(at)[:19]}Z",
        "region": REGION,
        "resources": [],
        "detail": dict(detail),
    }


def arn(service: str, resource: str) -> str:
    return f"arn:aws:{service}:{REGION}:{ACCOUNT}:{resource}"


def activity(kind: str, at: float, group: str, instance_id: str, **more: str) -> Event:
    """`kind` is such as `Launch Successful`. It is told once it is over, two minutes after it began."""
    launching = kind.startswith("Launch")
    detail = {
        "StatusCode": "InProgress",
        "AutoScalingGroupName": group,
        "ActivityId": str(uuid.uuid4()),
        "Details": {"Availability Zone": f"{REGION}a", "Subnet ID": "subnet-0f1e2d3c4b5a69788"},
        "RequestId": str(uuid.uuid4()),
        "StatusMessage": "",
        "EC2InstanceId": instance_id,
        "StartTime": iso(at),
        "EndTime": iso(at + 120),
        "Description": f"{'Launching a new' if launching else 'Terminating'} EC2 instance: {instance_id}",
        "Cause": "",
        "Origin": "EC2" if launching else "AutoScalingGroup",
        "Destination": "AutoScalingGroup" if launching else "EC2",
    }
    return event("aws.autoscaling", f"EC2 Instance {kind}", at + 120, detail | more)


def taken_out(at: float, group: str, instance_id: str, why: str, before: str = "") -> Event:
    cause = f"{before}At {iso(at)[:19]}Z an instance was taken out of service in response to {why}."
    return activity("Terminate Successful", at, group, instance_id, Cause=cause)


def batch_tags(environment: str) -> dict[str, str]:
    return {"AWSBatchServiceTag": "batch", "aws:autoscaling:groupName": f"{environment}-asg-{uuid.UUID(int=7)}"}


def host_changed(at: float, instance_id: str, version: int = 1, cluster: str = "lab") -> Event:
    detail = {
        "ec2InstanceId": instance_id,
        "containerInstanceArn": arn("ecs", f"container-instance/{cluster}/{instance_id[-8:]}"),
        "clusterArn": arn("ecs", f"cluster/{cluster}"),
        "status": "ACTIVE",
        "agentConnected": True,
        "version": version,
    }
    return event("aws.ecs", "ECS Container Instance State Change", at, detail)


def host_ended(instance_id: str) -> str:
    return f"Host EC2 (instance {instance_id}) terminated."


def task_changed(at: float, task_id: str, status: str, reason: str | None = None, cluster: str = "lab") -> Event:
    detail = {
        "taskArn": arn("ecs", f"task/{cluster}/{task_id}"),
        "clusterArn": arn("ecs", f"cluster/{cluster}"),
        "group": "family:render",
        "lastStatus": status,
        "overrides": {"containerOverrides": [{"name": "main", "environment": [{"name": "DB", "value": SECRET}]}]},
        "version": 5,
    }
    return event("aws.ecs", "ECS Task State Change", at, detail | ({"stoppedReason": reason} if reason else {}))


def job_changed(at: float, job_id: str, status: str, attempts: Sequence[tuple[float, str]] = ()) -> Event:
    """Each attempt is its end and its reason."""
    detail = {
        "jobId": job_id,
        "jobName": "align-reads",
        "jobQueue": arn("batch", "job-queue/main"),
        "status": status,
        "attempts": [
            {"container": {"taskArn": arn("ecs", "task/lab/1")}, "stoppedAt": int(end * 1000), "statusReason": reason}
            for end, reason in attempts
        ],
        "container": {"image": "aligner", "environment": [{"name": "DB", "value": SECRET}]},
    }
    return event("aws.batch", "Batch Job State Change", at, detail)


def queue_blocked(at: float, job_id: str, reason: str) -> Event:
    detail = job_changed(at, job_id, "RUNNABLE")["detail"] | {"statusReason": reason}
    return event("aws.batch", "Batch Job Queue Blocked", at, detail)


def karpenter_tags(cluster: str) -> dict[str, str]:
    return {
        "karpenter.sh/nodepool": "default",
        "eks:eks-cluster-name": cluster,
        f"kubernetes.io/cluster/{cluster}": "owned",
    }


def karpenter_line(at: float, message: str, fields: Mapping[str, Any], *, shipped: bool = True) -> str:
    """If `shipped`, it is inside Fluent Bit's record."""
    line = json.dumps({"level": "INFO", "time": iso(at), "logger": "controller", "message": message, **fields})
    record = {"time": iso(at), "stream": "stdout", "log": line, "kubernetes": {"pod_name": "karpenter-5d8"}}
    return json.dumps(record) if shipped else line


def refusal_lines(at: float, instance_id: str, role: str = "node-role") -> list[str]:
    head, tail = f'time="{iso(at)[:19]}Z" level=', 'client="127.0.0.1:50520" method=POST path=/authenticate'
    plain = f"arn:aws:iam::{ACCOUNT}:role/{role}"
    assumed = f"arn:aws:sts::{ACCOUNT}:assumed-role/{role}/{instance_id}"
    return [
        f'{head}info msg="STS response" accountid={ACCOUNT} arn="{assumed}" {tail} session={instance_id}',
        f'{head}warning msg="access denied" arn="{plain}" error="identity is not mapped" {tail}',
    ]


def pcs_tags(cluster: str) -> dict[str, str]:
    return {"aws:pcs:cluster-id": cluster, "aws:pcs:compute-node-group-id": "pcs_7d2h5x8n"}


def pcs_record(at: float, cluster: str, **fields: Any) -> str:
    return json.dumps(
        {"resource_id": cluster, "resource_type": "PCS_CLUSTER", "event_timestamp": int(at * 1000), **fields}
    )


def pcs_scaling(at: float, cluster: str, name: str, status: str, reason: str, **details: str) -> str:
    node = {"compute_node_group_id": "pcs_7d2h5x8n", "scheduler_node_id": name}
    return pcs_record(at, cluster, **node, status_code=status, reason_code=reason, description="", details=details)


def pcs_scheduler(at: float, cluster: str, text: str) -> str:
    message = f"[{iso(at)[:-1]}+00:00] {text}\n"
    return pcs_record(
        at, cluster, log_level="info", log_name="slurmctld", node_type="controller_primary", message=message
    )


def hyperpod_group(cluster: str) -> str:
    return f"/aws/sagemaker/Clusters/{cluster}/k3v9w2m7qa"


def _hyperpod(cluster: str) -> dict[str, str]:
    return {"ClusterName": cluster, "ClusterArn": arn("sagemaker", "cluster/k3v9w2m7qa")}


def node_health(at: float, cluster: str, instance_id: str, fault: str | None) -> Event:
    reason = f"HyperPod Health Monitoring Agent (HMA) has detected fault type {fault} on this node and is unhealthy."
    summary = {"HealthStatus": "Unhealthy", "HealthStatusReason": reason, "RepairAction": "Replace"}
    detail = {"InstanceId": instance_id, "HealthSummary": summary if fault else {"HealthStatus": "Healthy"}}
    return event("aws.sagemaker", "SageMaker HyperPod Cluster Node Health Event", at, _hyperpod(cluster) | detail)


def cluster_event(at: float, cluster: str, failure: str | None, instance_id: str | None = None) -> Event:
    details = {
        "EventId": str(uuid.uuid4()),
        "InstanceGroupName": "workers",
        "InstanceId": instance_id,
        "ResourceType": "Instance",
        "EventLevel": "Error" if failure else "Info",
        "EventTime": int(at * 1000),
        "Description": "Failed to provision EC2 Instance" if failure else "Instance deleted",
        "EventDetails": {"EventMetadata": {"Cluster": None, "Instance": {"FailureMessage": failure}}},
    }
    return event(
        "aws.sagemaker", "SageMaker HyperPod Cluster Event", at, {"EventDetails": _hyperpod(cluster) | details}
    )


def agent_line(at: float, kernel_line: str, reason: str = "XidHardwareFailure") -> str:
    message = f'Node condition NvidiaErrorReboot is now: True, reason: {reason}, message: "{kernel_line}"'
    details = {"severity": "warn", "timestamp": iso(at), "reason": reason, "message": message}
    return json.dumps({"level": "info", "details: ": details, "HealthMonitoringAgentDetectionEvent": "HealthEvent"})
