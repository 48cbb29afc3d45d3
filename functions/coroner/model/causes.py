"""The words that a verdict is made of."""

from coroner.model.base import OpenEnum


class Outcome(OpenEnum):
    """How a case ended, most serious first."""

    FAILED = "failed"
    INTERRUPTED = "interrupted"
    UNDETERMINED = "undetermined"
    EXPECTED = "expected"
    HEALTHY = "healthy"


TROUBLED = frozenset({Outcome.FAILED, Outcome.INTERRUPTED})
ROUTINE = frozenset({Outcome.EXPECTED, Outcome.HEALTHY})


class Stage(OpenEnum):
    """Where in a node's life it went wrong."""

    LAUNCH = "launch"
    BOOT = "boot"
    BOOTSTRAP = "bootstrap"
    RUNTIME = "runtime"


class Confidence(OpenEnum):
    """How firmly the evidence supports the cause."""

    HIGH = "high"
    MEDIUM = "medium"
    LOW = "low"


class Action(OpenEnum):
    """The remedy, for programs."""

    RETRY = "retry"
    RETRY_ELSEWHERE = "retry-elsewhere"
    REPLACE_NODE = "replace-node"
    FIX_CONFIGURATION = "fix-configuration"
    RAISE_QUOTA = "raise-quota"
    INVESTIGATE = "investigate"
    NONE = "none"


class Fate(OpenEnum):
    """What a node's failure did to a job."""

    REQUEUED = "requeued"
    KILLED = "killed"
    SHRUNK = "shrunk"
    DELAYED = "delayed"
    RUNNING = "running"


class Cause(OpenEnum):
    """The root of what happened."""

    INSUFFICIENT_CAPACITY = "insufficient-capacity"
    SPOT_PRICE = "spot-price"
    SPOT_QUOTA = "spot-quota"
    VCPU_QUOTA = "vcpu-quota"
    VOLUME_QUOTA = "volume-quota"
    OTHER_QUOTA = "other-quota"
    SUBNET_EXHAUSTED = "subnet-exhausted"
    CAPACITY_RESERVATION = "capacity-reservation"
    UNSUPPORTED_CONFIGURATION = "unsupported-configuration"
    MISSING_RESOURCE = "missing-resource"
    IAM_DENIED = "iam-denied"
    KMS_KEY = "kms-key"
    API_THROTTLED = "api-throttled"
    ACCOUNT_BLOCKED = "account-blocked"
    AWS_INTERNAL_ERROR = "aws-internal-error"

    BOOTLOADER = "bootloader"
    ROOT_FILESYSTEM = "root-filesystem"
    LOCAL_MOUNT = "local-mount"

    USER_SCRIPT = "user-script"
    PACKAGE_INSTALL = "package-install"
    SHARED_STORAGE_MOUNT = "shared-storage-mount"
    NETWORK_UNREACHABLE = "network-unreachable"
    METADATA_UNREACHABLE = "metadata-unreachable"
    GPU_DRIVER = "gpu-driver"
    EFA = "efa"
    SCHEDULER_DAEMON = "scheduler-daemon"
    DIRECTORY_SERVICE = "directory-service"
    CLUSTER_JOIN = "cluster-join"
    AMI_MISMATCH = "ami-mismatch"
    BOOTSTRAP_TIMEOUT = "bootstrap-timeout"

    KERNEL_PANIC = "kernel-panic"
    CPU_LOCKUP = "cpu-lockup"
    OUT_OF_MEMORY = "out-of-memory"
    DISK_FULL = "disk-full"
    DISK_IO_ERROR = "disk-io-error"
    HARDWARE_ERROR = "hardware-error"
    GPU_HARDWARE = "gpu-hardware"
    STATUS_CHECK_FAILED = "status-check-failed"
    NODE_UNRESPONSIVE = "node-unresponsive"
    HEAD_NODE_UNREACHABLE = "head-node-unreachable"
    SCHEDULER_TERMINATED = "scheduler-terminated"

    UNKNOWN = "unknown"

    SPOT_INTERRUPTION = "spot-interruption"
    SCHEDULED_MAINTENANCE = "scheduled-maintenance"
    RESERVATION_ENDED = "reservation-ended"

    SCALE_DOWN = "scale-down"
    REQUESTED = "requested"

    NONE = "none"

    NO_EVIDENCE = "no-evidence"

    @property
    def outcome(self) -> Outcome:
        return _OUTCOMES.get(self, Outcome.FAILED)

    @property
    def usual_stage(self) -> Stage | None:
        return _STAGES.get(self)


def _span(first: Cause, last: Cause) -> list[Cause]:
    causes = list(Cause)
    return causes[causes.index(first) : causes.index(last) + 1]


_STAGES = {
    **dict.fromkeys(_span(Cause.INSUFFICIENT_CAPACITY, Cause.AWS_INTERNAL_ERROR), Stage.LAUNCH),
    **dict.fromkeys(_span(Cause.BOOTLOADER, Cause.LOCAL_MOUNT), Stage.BOOT),
    **dict.fromkeys(_span(Cause.USER_SCRIPT, Cause.BOOTSTRAP_TIMEOUT), Stage.BOOTSTRAP),
    **dict.fromkeys(_span(Cause.KERNEL_PANIC, Cause.SCHEDULER_TERMINATED), Stage.RUNTIME),
}
_OUTCOMES = {
    Cause.SPOT_INTERRUPTION: Outcome.INTERRUPTED,
    Cause.SCHEDULED_MAINTENANCE: Outcome.INTERRUPTED,
    Cause.RESERVATION_ENDED: Outcome.INTERRUPTED,
    Cause.SCALE_DOWN: Outcome.EXPECTED,
    Cause.REQUESTED: Outcome.EXPECTED,
    Cause.NONE: Outcome.HEALTHY,
    Cause.NO_EVIDENCE: Outcome.UNDETERMINED,
}


HARDWARE = frozenset({Cause.GPU_HARDWARE, Cause.HARDWARE_ERROR})

VAGUE = frozenset({Cause.UNKNOWN, Cause.BOOTSTRAP_TIMEOUT})
"""More evidence may well name a better cause."""
