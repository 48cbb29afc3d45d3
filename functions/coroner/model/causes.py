"""The words that a verdict is made of."""

from typing import Self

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
    FAILED = "failed"
    DELAYED = "delayed"
    RUNNING = "running"


class Cause(OpenEnum):
    """The root of what happened."""

    usual_stage: Stage | None
    outcome: Outcome

    def __new__(cls, value: str, usual_stage: Stage | None = None, outcome: Outcome = Outcome.FAILED) -> Self:
        cause = str.__new__(cls, value)
        cause._value_, cause.usual_stage, cause.outcome = value, usual_stage, outcome
        return cause

    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        if (cause := super()._missing_(value)) is not None:
            cause.usual_stage, cause.outcome = None, Outcome.FAILED
        return cause

    INSUFFICIENT_CAPACITY = "insufficient-capacity", Stage.LAUNCH
    SPOT_PRICE = "spot-price", Stage.LAUNCH
    SPOT_QUOTA = "spot-quota", Stage.LAUNCH
    VCPU_QUOTA = "vcpu-quota", Stage.LAUNCH
    VOLUME_QUOTA = "volume-quota", Stage.LAUNCH
    OTHER_QUOTA = "other-quota", Stage.LAUNCH
    SUBNET_EXHAUSTED = "subnet-exhausted", Stage.LAUNCH
    CAPACITY_RESERVATION = "capacity-reservation", Stage.LAUNCH
    UNSUPPORTED_CONFIGURATION = "unsupported-configuration", Stage.LAUNCH
    MISSING_RESOURCE = "missing-resource", Stage.LAUNCH
    IAM_DENIED = "iam-denied", Stage.LAUNCH
    KMS_KEY = "kms-key", Stage.LAUNCH
    API_THROTTLED = "api-throttled", Stage.LAUNCH
    ACCOUNT_BLOCKED = "account-blocked", Stage.LAUNCH
    AWS_INTERNAL_ERROR = "aws-internal-error", Stage.LAUNCH

    BOOTLOADER = "bootloader", Stage.BOOT
    ROOT_FILESYSTEM = "root-filesystem", Stage.BOOT
    LOCAL_MOUNT = "local-mount", Stage.BOOT

    USER_SCRIPT = "user-script", Stage.BOOTSTRAP
    PACKAGE_INSTALL = "package-install", Stage.BOOTSTRAP
    SHARED_STORAGE_MOUNT = "shared-storage-mount", Stage.BOOTSTRAP
    NETWORK_UNREACHABLE = "network-unreachable", Stage.BOOTSTRAP
    METADATA_UNREACHABLE = "metadata-unreachable", Stage.BOOTSTRAP
    GPU_DRIVER = "gpu-driver", Stage.BOOTSTRAP
    EFA = "efa", Stage.BOOTSTRAP
    SCHEDULER_DAEMON = "scheduler-daemon", Stage.BOOTSTRAP
    DIRECTORY_SERVICE = "directory-service", Stage.BOOTSTRAP
    CLUSTER_JOIN = "cluster-join", Stage.BOOTSTRAP
    AMI_MISMATCH = "ami-mismatch", Stage.BOOTSTRAP
    BOOTSTRAP_TIMEOUT = "bootstrap-timeout", Stage.BOOTSTRAP

    KERNEL_PANIC = "kernel-panic", Stage.RUNTIME
    CPU_LOCKUP = "cpu-lockup", Stage.RUNTIME
    OUT_OF_MEMORY = "out-of-memory", Stage.RUNTIME
    DISK_FULL = "disk-full", Stage.RUNTIME
    DISK_IO_ERROR = "disk-io-error", Stage.RUNTIME
    HARDWARE_ERROR = "hardware-error", Stage.RUNTIME
    GPU_HARDWARE = "gpu-hardware", Stage.RUNTIME
    STATUS_CHECK_FAILED = "status-check-failed", Stage.RUNTIME
    NODE_UNRESPONSIVE = "node-unresponsive", Stage.RUNTIME
    HEAD_NODE_UNREACHABLE = "head-node-unreachable", Stage.RUNTIME
    SCHEDULER_TERMINATED = "scheduler-terminated", Stage.RUNTIME

    UNKNOWN = "unknown"

    SPOT_INTERRUPTION = "spot-interruption", None, Outcome.INTERRUPTED
    SCHEDULED_MAINTENANCE = "scheduled-maintenance", None, Outcome.INTERRUPTED
    RESERVATION_ENDED = "reservation-ended", None, Outcome.INTERRUPTED

    SCALE_DOWN = "scale-down", None, Outcome.EXPECTED
    REQUESTED = "requested", None, Outcome.EXPECTED

    NONE = "none", None, Outcome.HEALTHY

    NO_EVIDENCE = "no-evidence", None, Outcome.UNDETERMINED


HARDWARE = frozenset({Cause.GPU_HARDWARE, Cause.HARDWARE_ERROR})

SICKNESSES = HARDWARE | {Cause.DISK_IO_ERROR, Cause.CPU_LOCKUP, Cause.STATUS_CHECK_FAILED}
"""A node may stay up with one of these, and fail the jobs that it is given."""

VAGUE = frozenset({Cause.UNKNOWN, Cause.BOOTSTRAP_TIMEOUT})
"""More evidence may well name a better cause."""
