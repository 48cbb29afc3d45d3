"""Service Quotas, the usage metrics, and what EC2 says of an instance type."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

from coroner.aws.calls import Clients, ignoring, parsing
from coroner.ports import PortError, QuotaValue

_LATELY = 600  # the metric lags by some minutes
_QUICK = {"attempts": 3, "timeout": 2}
_OPEN = ("PENDING", "CASE_OPENED")


@dataclass(frozen=True)
class AccountLimits:
    clients: Clients
    now: Callable[[], float]

    def quota(self, code: str) -> QuotaValue:
        client, found = self.clients.get("service-quotas", **_QUICK), None
        with parsing():
            with ignoring("NoSuchResourceException"):  # it has no applied value
                found = client.get_service_quota(ServiceCode="ec2", QuotaCode=code)["Quota"]
            if not found or "Value" not in found:
                found = client.get_aws_default_service_quota(ServiceCode="ec2", QuotaCode=code)["Quota"]
            return QuotaValue(value=found["Value"], metric=found.get("UsageMetric", {}).get("MetricDimensions", {}))

    def usage(self, metric: Mapping[str, str]) -> float | None:
        with parsing():
            points = self.clients.get("cloudwatch", **_QUICK).get_metric_statistics(
                Namespace="AWS/Usage",
                MetricName="ResourceCount",
                Dimensions=[{"Name": name, "Value": value} for name, value in metric.items()],
                StartTime=datetime.fromtimestamp(self.now() - _LATELY, UTC),
                EndTime=datetime.fromtimestamp(self.now(), UTC),
                Period=60,
                Statistics=["Maximum"],
            )["Datapoints"]
            return max((each["Maximum"] for each in points), default=None)

    def requested(self, code: str) -> float | None:
        with parsing():
            requests = self.clients.get(
                "service-quotas", **_QUICK
            ).list_requested_service_quota_change_history_by_quota(ServiceCode="ec2", QuotaCode=code, MaxResults=100)[
                "RequestedQuotas"
            ]
            return max((each["DesiredValue"] for each in requests if each.get("Status") in _OPEN), default=None)

    def vcpus(self, instance_type: str) -> int:
        with parsing():
            for each in self.clients.get("ec2", **_QUICK).describe_instance_types(InstanceTypes=[instance_type])[
                "InstanceTypes"
            ]:
                return int(each["VCpuInfo"]["DefaultVCpus"])
        raise PortError(f"EC2 does not know the type {instance_type}")

    def zones(self, instance_type: str) -> list[str]:
        with parsing():
            offerings = self.clients.get("ec2", **_QUICK).describe_instance_type_offerings(
                LocationType="availability-zone", Filters=[{"Name": "instance-type", "Values": [instance_type]}]
            )["InstanceTypeOfferings"]
            return sorted(each["Location"] for each in offerings)
