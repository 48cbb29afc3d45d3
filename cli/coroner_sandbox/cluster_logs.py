"""The lines that ParallelCluster 3.16 and Slurm write when things happen to nodes. Time is passed in."""

import json
import uuid
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from coroner.model.failure_types import failure_type_of
from coroner.text.hosts import fold
from coroner_sandbox.ec2 import Machine
from coroner_sandbox.ec2.shapes import hostname

VCPU_LIMIT = (
    "VcpuLimitExceeded",
    "You have requested more vCPU capacity than your current vCPU limit of 64 allows for the instance bucket that the "
    "specified instance type belongs to. Please visit http://aws.amazon.com/contact-us/ec2-request to request an "
    "adjustment to this limit.",
)


@dataclass(frozen=True)
class ComputeResource:
    queue: str
    name: str
    types: tuple[str, ...]

    def node_name(self, number: int) -> str:
        return f"{self.queue}-dy-{self.name}-{number}"


@dataclass(frozen=True)
class Node:
    name: str
    id: str
    address: str
    launched_at: float

    def __str__(self) -> str:
        return f"{self.name}({self.address})"

    def stream(self, suffix: str) -> str:
        return f"{hostname(self.address)}.{self.id}.{suffix}"


@dataclass(frozen=True)
class Line:
    at: float
    stream: str
    text: str


@dataclass(frozen=True)
class ClusterLogs:
    """Each method gives the lines of one happening, a millisecond apart and in order."""

    cluster: str
    head: Node

    @property
    def group(self) -> str:
        return f"/aws/parallelcluster/{self.cluster}-{_time(self.head.launched_at):%Y%m%d%H%M}"

    def heartbeat(self, at: float, status: str = "RUNNING") -> list[Line]:
        return self._clustermgtd(
            at,
            "clustermgtd:manage_cluster INFO Managing cluster...",
            f"clustermgtd:manage_cluster INFO Current compute fleet status: {status}",
        )

    def protected(self, at: float, queue: str) -> list[Line]:
        return self._clustermgtd(
            at,
            "clustermgtd:_handle_protected_mode_process INFO "
            f"Placing bootstrap failure partitions to INACTIVE: {[queue]}",
            "clustermgtd:_enter_protected_mode WARNING "
            "Setting cluster into protected mode due to failures detected in node provisioning.",
        )

    def queue_emptied(self, at: float, *nodes: Node) -> list[Line]:
        """The lines of protected mode ending the other nodes of a queue that it has disabled."""
        return self._clustermgtd(
            at,
            "clustermgtd:_clean_up_inactive_partition INFO "
            f"Clean up instances associated with nodes in INACTIVE partitions: {_list([str(node) for node in nodes])}",
            f"instance_manager:delete_instances INFO Terminating instances {_list([node.id for node in nodes])}",
        )

    def script_failed(self, at: float, node: Node, stderr: str) -> list[Line]:
        """The node's own report of a custom action that failed, which alone has its standard error."""
        error = {"exit_code": 1, "stderr": stderr}
        event = {
            "datetime": _time(at).isoformat(timespec="milliseconds"),
            "cluster-name": self.cluster,
            "node-role": "ComputeFleet",
            "component": "custom-action",
            "level": "ERROR",
            "instance-id": node.id,
            "compute": {"name": node.name, "instance-id": node.id, "address": node.address},
            "event-type": "custom-action-error",
            "message": "Failed to execute OnNodeConfigured script 1, return code: 1.",
            "detail": {"action": "OnNodeConfigured", "step": 1, "stage": "executing", "error": error},
        }
        return [Line(at, node.stream("bootstrap_error_msg"), json.dumps(event))]

    def died_in_bootstrap(self, at: float, node: Node) -> list[Line]:
        return self._clustermgtd(
            at,
            f"slurm_resources:is_bootstrap_failure WARNING Node bootstrap error: Node {node} is in power up state "
            "without valid backing instance, node state: ALLOCATED+CLOUD+NOT_RESPONDING+POWERING_UP",
        )

    def lustre_failed(self, at: float, node: Node) -> list[Line]:
        """The end of a Chef run that could not mount FSx for Lustre. None of it reaches the console."""
        texts = [
            "  * mount[/fsx] action mount",
            "    Error executing action `mount` on resource 'mount[/fsx]'",
            "    STDERR: mount.lustre: mount fs-0a1b2c.fsx.us-east-1.amazonaws.com@tcp:/k3m7nbmv at /fsx failed: "
            "Input/output error",
            "    Is the MGS running?",
            "Infra Phase failed. 14 resources updated in 03 minutes 12 seconds",
        ]
        return [Line(moment, node.stream("chef-client"), text) for moment, text in _spread(at, texts)]

    def launched(self, at: float, resource: ComputeResource, nodes: Sequence[Node], job: int) -> list[Line]:
        names = [node.name for node in nodes]
        bindings = [f"({node.name!r}, {_ec2_instance(node)})" for node in nodes]
        return self._allocation(at, resource, names, job) + self._resume(
            at,
            resource,
            names,
            job,
            f"fleet_manager:launch_ec2_instances INFO JobID {job} - "
            f"Launched the following instances {_list([node.id for node in nodes])}",
            f"instance_manager:_update_slurm_node_addrs INFO JobID {job} - "
            f"Nodes are now configured with instances {_list(bindings)}",
            f"instance_manager:_all_or_nothing_node_assignment INFO JobID {job} - "
            f"Successful launched and assigned all instances for nodes {_list(names)}",
            f"resume:_resume INFO Successfully launched nodes {_list(names)}",
        )

    def launch_failed(
        self, at: float, resource: ComputeResource, names: Sequence[str], job: int, error: tuple[str, str]
    ) -> list[Line]:
        """The lines of CreateFleet failing in every pool. With two or more, ParallelCluster always blames capacity."""
        request = uuid.uuid5(uuid.NAMESPACE_OID, f"{self.cluster} {job} {at}")
        code = "InsufficientInstanceCapacity" if len(resource.types) > 1 else error[0]
        reason = f"(Code:{code})Failure when resuming nodes - Check the slurm_resume log for EC2 error codes"
        refusal = f"JobID {job} - Error in CreateFleet request ({request}): {error[0]} - {error[1]}"
        resume = self._resume(
            at,
            resource,
            names,
            job,
            *[f"fleet_manager:_launch_instances ERROR {refusal}"] * len(resource.types),
            f"instance_manager:_all_or_nothing_node_assignment INFO JobID {job} - "
            f"No launched instances found for nodes {_list(names)}",
            f"resume:_resume ERROR Failed to launch following nodes, setting nodes to DOWN: {_list(names)}",
            "resume:_handle_failed_nodes INFO "
            f"Setting following failed nodes into DOWN state {_list(names)} with reason: {reason}",
        )
        end = resume[-1].at
        down = self.slurmctld(
            end,
            *[f"update_node: node {name} reason set to: {reason}" for name in names],
            f"requeue job JobId={job} due to failure of node {names[0]}",
            f"Requeuing JobId={job}",
            *[f"update_node: node {name} state set to DOWN" for name in names],
        )
        return [*self._allocation(at, resource, names, job), *resume, self._failure_count(end, code, names), *down]

    def joined(self, at: float, node: Node) -> list[Line]:
        return self.slurmctld(at, f"Node {node.name} now responding")

    def lost(self, at: float, node: Node, job: int) -> list[Line]:
        """The lines for a working node whose instance is gone, and whose job goes back to the queue."""
        return self._clustermgtd(
            at,
            "slurm_resources:is_backing_instance_valid WARNING Node state check: "
            f"no corresponding instance in EC2 for node {node}, node state: ALLOCATED+CLOUD",
            f"clustermgtd:_maintain_nodes INFO Found the following unhealthy dynamic nodes: {_list([str(node)])}",
            "clustermgtd:_handle_unhealthy_dynamic_nodes INFO Setting unhealthy dynamic nodes to down and power_down.",
        ) + self.slurmctld(
            at + 0.01,
            f"update_node: node {node.name} reason set to: Scheduler health check failed",
            f"requeue job JobId={job} due to failure of node {node.name}",
            f"Requeuing JobId={job}",
            f"update_node: node {node.name} state set to DOWN",
        )

    def unresponsive(self, at: float, node: Node, job: int) -> list[Line]:
        """The lines of Slurm giving up on a silent node and requeuing its job, and clustermgtd terminating it."""
        return self.slurmctld(
            at,
            f"error: Nodes {node.name} not responding",
            f"requeue job JobId={job} due to failure of node {node.name}",
            f"Requeuing JobId={job}",
            f"error: Nodes {node.name} not responding, setting DOWN",
        ) + self._clustermgtd(
            at + 0.01,
            "slurm_resources:is_state_healthy WARNING "
            f"Node state check: node {node} in DOWN, node state: DOWN+CLOUD+NOT_RESPONDING",
            f"clustermgtd:_maintain_nodes INFO Found the following unhealthy dynamic nodes: {_list([str(node)])}",
            "clustermgtd:_handle_unhealthy_dynamic_nodes INFO "
            "Terminating instances that are backing unhealthy dynamic nodes",
            f"instance_manager:delete_instances INFO Terminating instances {_list([node.id])}",
        )

    def job_submitted(self, at: float, job: int) -> list[Line]:
        return self.slurmctld(at, f"_slurm_rpc_submit_batch_job: JobId={job} InitPrio=1 usec=412")

    def job_completed(self, at: float, job: int, how: str = "WEXITSTATUS 0") -> list[Line]:
        return self.slurmctld(at, f"_job_complete: JobId={job} {how}", f"_job_complete: JobId={job} done")

    def scaled_down(self, at: float, *nodes: Node) -> list[Line]:
        hosts, listed = fold([node.name for node in nodes]), _list([str(node) for node in nodes])
        return self.slurmctld(at, f"POWER: power_save: suspending nodes {hosts}") + self._clustermgtd(
            at + 0.01,
            f"clustermgtd:_handle_powering_down_nodes INFO Resetting powering down nodes: {listed}",
            "clustermgtd:_handle_powering_down_nodes INFO Terminating instances that are backing powering down nodes",
            f"instance_manager:delete_instances INFO Terminating instances {_list([node.id for node in nodes])}",
        )

    def syslog(self, at: float, node: Node, message: str) -> list[Line]:
        """A line that the node itself ships, such as `kernel: NVRM: Xid ...`."""
        time = _time(at)
        return [Line(at, node.stream("system-messages"), f"{time:%b} {time.day:2} {time:%X} {node.name} {message}")]

    def _allocation(self, at: float, resource: ComputeResource, names: Sequence[str], job: int) -> list[Line]:
        hosts = fold(names)
        return self.slurmctld(
            at - 0.01,
            f"sched: Allocate JobId={job} NodeList={hosts} #CPUs={8 * len(names)} Partition={resource.queue}",
            f"POWER: power_save: waking nodes {hosts}",
        )

    def _resume(self, at: float, resource: ComputeResource, names: Sequence[str], job: int, *rest: str) -> list[Line]:
        hosts = fold(names)
        allocation = {"job_id": job, "nodes_alloc": hosts, "nodes_resume": hosts, "partition": resource.queue}
        resume_file = {"all_nodes_resume": hosts, "jobs": [{"extra": None, **allocation, "reservation": None}]}
        entries = (
            "resume:main INFO ResumeProgram startup.",
            f"resume:_get_slurm_resume INFO Slurm Resume File content: {resume_file}",
            f"resume:_resume INFO Launching EC2 instances for the following Slurm nodes: {hosts}",
            f"instance_manager:_scaling_for_jobs INFO JobID {job} - "
            f"The nodes_resume list from Slurm Resume File is {_list(names)}",
            f"instance_manager:_launch_instances INFO JobID {job} - "
            f"Launching all-or-nothing instances for nodes {_list(names)}",
            f"fleet_manager:create_fleet INFO JobID {job} - "
            f"Launching instances with create_fleet API. Parameters: {self._fleet_request(resource, len(names))}",
            *rest,
            "resume:main INFO ResumeProgram finished.",
        )
        process = 10_000 + zlib.crc32(f"{job} {at}".encode()) % 90_000
        return self._daemon(at, "slurm_resume", f" - {process}", entries)

    def _fleet_request(self, resource: ComputeResource, count: int) -> dict[str, Any]:
        template = {"LaunchTemplateName": f"{self.cluster}-{resource.queue}-{resource.name}", "Version": "$Latest"}
        pools = [{"InstanceType": each, "SubnetId": Machine().subnet} for each in resource.types]
        return {
            "LaunchTemplateConfigs": [{"LaunchTemplateSpecification": template, "Overrides": pools}],
            "TargetCapacitySpecification": {"TotalTargetCapacity": count, "DefaultTargetCapacityType": "on-demand"},
            "Type": "instant",
        }

    def _failure_count(self, at: float, code: str, names: Sequence[str]) -> Line:
        nodes = {"count": len(names), "nodes": [{"name": name} for name in names[:100]]}
        event = {
            "datetime": _time(at).isoformat(timespec="milliseconds"),
            "version": 0,
            "scheduler": "slurm",
            "cluster-name": self.cluster,
            "node-role": "HeadNode",
            "component": "slurm-resume",
            "level": "WARNING",
            "instance-id": self.head.id,
            "event-type": "node-launch-failure-count",
            "message": "Number of dynamic nodes that failed to launch a backing instance",
            "detail": {"failure-type": failure_type_of(code), "count": len(names), "error-details": {code: nodes}},
        }
        return Line(at, self.head.stream("slurm_resume_events"), json.dumps(event))

    def _clustermgtd(self, at: float, *entries: str) -> list[Line]:
        return self._daemon(at, "clustermgtd", "", entries)

    def _daemon(self, at: float, suffix: str, process: str, entries: Sequence[str]) -> list[Line]:
        """A daemon's lines, from entries of the form `module:function LEVEL message`."""
        lines = []
        for moment, entry in _spread(at, entries):
            place, level, message = entry.split(" ", 2)
            stamp = f"{_time(moment):%Y-%m-%d %H:%M:%S,%f}"[:-3]
            text = f"{stamp}{process} - [slurm_plugin.{place}] - {level} - {message}"
            lines.append(Line(moment, self.head.stream(suffix), text))
        return lines

    def slurmctld(self, at: float, *messages: str) -> list[Line]:
        return [
            Line(moment, self.head.stream("slurmctld"), f"[{_time(moment).isoformat('T', 'milliseconds')[:23]}] {text}")
            for moment, text in _spread(at, messages)
        ]


def _time(at: float) -> datetime:
    return datetime.fromtimestamp(at, UTC)


def _spread(at: float, texts: Sequence[str]) -> list[tuple[float, str]]:
    return [(at + index / 1000, text) for index, text in enumerate(texts)]


def _list(items: Sequence[str]) -> str:
    return f"(x{len(items)}) {list(items)}"


def _ec2_instance(node: Node) -> str:
    launched = ", ".join(map(str, _time(node.launched_at).timetuple()[:6]))
    return (
        f"EC2Instance(id={node.id!r}, private_ip={node.address!r}, hostname={hostname(node.address)!r}, "
        f"all_private_ips={{{node.address!r}}}, launch_time=datetime.datetime({launched}, tzinfo=tzlocal()), "
        "slurm_node=None)"
    )
