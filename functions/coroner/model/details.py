"""Which class holds the detail of each kind of event."""

from coroner.model.events import (
    CapacityBlockEnding,
    ClusterEvent,
    DetailType,
    InstanceEvent,
    JobInterrupted,
    LaunchFailed,
)
from coroner.model.incidents import IncidentEvent
from coroner.model.jobs import JobStateChanged

Detail = (
    InstanceEvent | LaunchFailed | JobInterrupted | JobStateChanged | IncidentEvent | ClusterEvent | CapacityBlockEnding
)

CLASSES: dict[str, type[Detail]] = {
    DetailType.INSTANCE_DIAGNOSED: InstanceEvent,
    DetailType.INSTANCE_UNHEALTHY: InstanceEvent,
    DetailType.LAUNCH_FAILED: LaunchFailed,
    DetailType.JOB_INTERRUPTED: JobInterrupted,
    DetailType.JOB_STATE_CHANGED: JobStateChanged,
    DetailType.INCIDENT_OPENED: IncidentEvent,
    DetailType.INCIDENT_UPDATED: IncidentEvent,
    DetailType.INCIDENT_RESOLVED: IncidentEvent,
    DetailType.CLUSTER_EVENT: ClusterEvent,
    DetailType.CAPACITY_BLOCK_ENDING: CapacityBlockEnding,
}
