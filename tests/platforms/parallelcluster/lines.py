"""Log lines in their real formats: those that give a fact, those that must give none, and the routine."""

import json

from coroner.model.base import epoch

INSTANCE = "i-0123456789abcdef0"
NODE = "q-dy-c-1"


def slurm(message):
    return f"[2026-12-25T10:00:00.106] {message}"


def daemon(module, message):
    return f"2026-12-25 10:00:00,106 - [{module}:function] - WARNING - {message}"


def report(event_type, detail, message="", name=NODE):
    compute = {"name": name, "address": "10.0.0.5", "hostname": "ip-10-0-0-5.ec2.internal"}
    fields = {"datetime": "2026-12-25T10:00:00+00:00", "instance-id": INSTANCE, "event-type": event_type}
    return json.dumps(fields | {"message": message, "compute": compute, "detail": detail}, separators=(",", ":"))


RESOURCES, MANAGER = "slurm_plugin.slurm_resources", "slurm_plugin.instance_manager"
CHEF = {
    "cookbook-name": "env",
    "recipe-name": "efs",
    "resource-type": "mount",
    "resource-name": "/data",
    "nesting-level": 1,
}
SCRIPT = "Failed to execute OnNodeConfigured script 1, return code: 3"
SAMPLES = {
    slurm("sched: _slurm_rpc_allocate_resources JobId=7 NodeList=(null) usec=300"): {"job_id": "7"},
    slurm("_slurm_rpc_submit_batch_job: JobId=7 SLUID=s5K1KKYAYG5D00 InitPrio=1 usec=412"): {"job_id": "7"},
    slurm("_job_complete: JobId=7_3(10) WEXITSTATUS 137"): {"job_id": "7_3", "how": "status", "number": 137},
    slurm("_job_complete: JobId=7 WTERMSIG 9"): {"how": "signal", "number": 9},
    slurm("_job_complete: JobId=7 OOM failure"): {"how": "out-of-memory"},
    slurm("sched: Allocate JobId=7_3(10) NodeList=a[1-2] #CPUs=4 Partition=q"): {"job_id": "7_3", "name": "a2"},
    slurm("sched: _slurm_rpc_allocate_resources JobId=7 NodeList=a1 usec=300"): {"job_id": "7", "name": "a1"},
    slurm("sched/backfill: _start_job: Started JobId=7+1(8) in q on a1"): {"job_id": "7+1", "name": "a1"},
    slurm("backfill: Started JobId=7 in q on a1"): {"job_id": "7", "name": "a1"},
    slurm("sched/backfill: _start_job: HETJOB: Started JobId=7 in q on a1"): {"job_id": "7", "name": "a1"},
    slurm("job_signal: 9 of running JobId=7_3(10) successful 0x8004"): {"job_id": "7_3", "requested": False},
    slurm("job_signal: 9 of configuring JobId=7 successful"): {"job_id": "7", "requested": False},
    slurm("job_signal: 10 of running JobId=7 successful 0x1"): {"job_id": "7"},
    slurm("_slurm_rpc_kill_job: job_str_signal() uid=1001 JobId=7 sig=9 returned: Access denied"): {"job_id": "7"},
    slurm("_job_complete: JobId=7 done"): {"job_id": "7"},
    slurm("Time limit exhausted for JobId=7"): {"job_id": "7"},
    slurm("_slurm_rpc_kill_job: REQUEST_KILL_JOB JobId=7 uid 1000"): {"job_id": "7", "requested": True},
    slurm("preempted JobId=7 has been requeued to reclaim resources for JobId=8"): {"job_id": "7"},
    slurm("Requeuing JobId=7"): {"job_id": "7"},
    slurm("requeue job JobId=7 due to failure of node a1"): {"fate": "requeued", "name": "a1"},
    slurm("Killing JobId=7 on failed node a1"): {"fate": "killed", "name": "a1"},
    slurm("Killing JobId=7 on DOWN node a1"): {"fate": "killed", "name": "a1"},
    slurm("error: Removing failed node a1 from JobId=7"): {"fate": "shrunk", "job_id": "7"},
    slurm("Node a1 now responding"): {"kind": "joined", "name": "a1"},
    slurm("node a1 returned to service"): {"kind": "joined"},
    slurm("update_node: node a1 reason set to: Node start up"): {"kind": "joined"},
    slurm("update_node: node a1 reason set to: updating node state during cluster update"): {"kind": "cluster-update"},
    slurm("node a1 not resumed by ResumeTimeout(1800) - marking down and power_save"): {"kind": "bootstrap-timeout"},
    slurm("node a1 not resumed by ResumeTimeout(2100), setting DOWN and POWERED_DOWN"): {"kind": "bootstrap-timeout"},
    slurm("error: Nodes a[1-3] not responding, setting DOWN"): {"kind": "not-responding", "name": "a3"},
    slurm("error: Setting node a1 state to INVAL with reason:Low RealMemory"): {"particulars": "Low RealMemory"},
    daemon(
        RESOURCES,
        f"Node bootstrap error: Replacement timeout expires for node {NODE}(10.0.0.5) in replacement, node state DOWN:",
    ): {"kind": "bootstrap-timeout", "name": NODE, "address": "10.0.0.5"},
    daemon(
        RESOURCES,
        f"Node bootstrap error: Node {NODE}(10.0.0.5) failed to register to the Slurm management daemon, node state: X",
    ): {"kind": "registration-failed"},
    daemon("slurm_plugin.console_logger", f"Retrieving Console Output for node {INSTANCE} ({NODE})"): {
        "name": NODE,
        "at_launch": False,
    },
    daemon(MANAGER, "JobID 7 - Terminating unassigned launched instances: {'q': {}}"): {"reason": "unassigned"},
    daemon("slurm_plugin.clustermgtd", "Clean up instances associated with nodes in INACTIVE partitions: (x0) []"): {
        "reason": "inactive-partition"
    },
    daemon(
        "slurm_plugin.fleet_status_manager", "Setting slurm partitions to INACTIVE and terminating all compute nodes..."
    ): {"reason": "fleet-stop"},
    **{
        daemon("slurm_plugin.computemgtd", message): {"kind": "self-terminated", "instance_id": INSTANCE}
        for message in (
            "Node is incorrectly attached to scheduler, preparing for self termination...",
            "Preparing to self terminate the instance in 10 seconds!",
            "Self terminating instance now!",
        )
    },
    daemon("health_check_manager.py", "JobID 7 - HealthCheckManager finished with exit code '1'."): {
        "kind": "gpu-check"
    },
    report("chef-recipe-exception", {"failures": [{"resource-name": "outer"}, CHEF]}): {
        "kind": "bootstrap-error",
        "particulars": "mount[/data] in env::efs",
        "at": epoch("2026-12-25T10:00:00"),
    },
    report("custom-action-error", {}, f"{SCRIPT}.", name="unknown"): {"particulars": SCRIPT, "name": None},
    report(
        "compute-node-health-check", {"health-check-result": 1, "health-check-output": ["ok", "| PCIe  | Fail |"]}
    ): {
        "kind": "gpu-check",
        "particulars": "| PCIe | Fail |",
    },
    **{
        f"Dec 25 10:00:00 ip-10-0-0-5 kernel: {message}": {"instance_id": INSTANCE}
        for message in (
            "NVRM: Xid (PCI:0000:10:1c): 79, pid=1, GPU has fallen off the bus.",
            "nvidia-nvswitch3: SXid (PCI:0000:c1:00.0): 20034, Fatal, Link 30 LTSSM Fault Up",
            "mce: [Hardware Error]: CPU 3: Machine Check Exception: 5 Bank 4: b200000000070f0f",
            "EDAC MC0: 1 UE memory read error on CPU_SrcID#0_MC#0_Chan#1_DIMM#0",
        )
    },
}
SILENT = [
    slurm("_slurm_rpc_kill_job: REQUEST_KILL_JOB JobId=7 uid 1000 routed to sibling"),
    slurm("error: Nodes a[1-3] not responding"),
    slurm("_job_complete: JobId=7 WEXITSTATUS 0"),
    slurm("sched: Allocate JobId=7 NodeList=a[1-999999999] #CPUs=4 Partition=q"),
    slurm(
        "update_node: node a1 reason set to: (Code:Unsupported)Temporarily disabling node due to insufficient capacity"
    ),
    daemon(RESOURCES, "Node state check: node q-st-c-1(q-st-c-1) in DOWN, node state: DOWN+CLOUD"),
    daemon("slurm_plugin.suspend", "No valid clustermgtd heartbeat detected, clustermgtd is down! Please check"),
    daemon(MANAGER, "Terminating instances (x0) []"),
    report("compute-node-health-check", {"health-check-result": 0}),
    report("chef-recipe-exception", {"failures": 3}),
    report("custom-action-error", {})[:-9],
]
ROUTINE = [
    "Dec 25 10:00:00 ip-10-0-0-5 systemd[1]: Started Session 4 of user root.",
    "Dec 25 10:00:00 ip-10-0-0-5 kernel: nfs: server 10.0.0.9 not responding, still trying",
    daemon("slurm_plugin.computemgtd", "Latest heartbeat from clustermgtd: 2026-12-25 09:59:30+00:00"),
    daemon("health_check_manager.py", "JobID 7 - HealthCheckManager finished with exit code '0'."),
    slurm("Launching batch job 7 for UID 1000"),
]
