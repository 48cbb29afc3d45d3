"""All the adapters for one deployment."""

from typing import TYPE_CHECKING

from coroner.aws.bus import EventBus
from coroner.aws.calls import Clients
from coroner.aws.ec2 import Ec2Reader
from coroner.aws.limits import AccountLimits
from coroner.aws.node_logs import CloudWatchNodeLogs
from coroner.aws.objects import S3Objects
from coroner.aws.queues import SqsQueues
from coroner.aws.runtime import Threads
from coroner.aws.services import PlatformServices
from coroner.aws.table import DynamoTable
from coroner.aws.topic import SnsTopic
from coroner.model.settings import Resources
from coroner.ports import Ports, Telemetry

if TYPE_CHECKING:
    import boto3


class _NoTelemetry:
    """For commands, which raise their errors and have no metrics."""

    def warn(self, message: str, **fields: str) -> None:
        pass

    def count(self, metric: str, value: float = 1, **dimensions: str) -> None:
        pass


def ports(resources: Resources, session: "boto3.Session | Clients", telemetry: Telemetry | None = None) -> Ports:
    clients = session if isinstance(session, Clients) else Clients(session)
    runtime, telemetry = Threads(), telemetry or _NoTelemetry()
    return Ports(
        runtime=runtime,
        telemetry=telemetry,
        table=DynamoTable(clients, resources.table),
        objects=S3Objects(clients, resources.bucket),
        queues=SqsQueues(clients, runtime, resources.urgent_queue, resources.routine_queue),
        bus=EventBus(clients, resources.bus),
        topic=SnsTopic(clients, telemetry, resources.topic, resources.chat_topic),
        ec2=Ec2Reader(clients, runtime.now, telemetry.warn),
        node_logs=CloudWatchNodeLogs(clients),
        limits=AccountLimits(clients, runtime.now),
        services=PlatformServices(clients),
    )
