"""Service Quotas, the usage metrics, and what EC2 says of an instance type."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from coroner.aws.calls import Clients, ignoring, parsing
from coroner.ports import PortError, QuotaValue

_LATELY = 600  # the metric lags by some minutes
_OPEN = ("PENDING", "CASE_OPENED")


@dataclass(frozen=True)
class AccountLimits:
    clients: Clients
    now: Callable[[], float]

    def quota(self, code: str) -> QuotaValue:
        client, found = self._client("service-quotas"), None
        with parsing():
            with ignoring("NoSuchResourceException"):  # it has no applied value
                found = client.get_service_quota(ServiceCode="ec2", QuotaCode=code)["Quota"]
            if not found or "Value" not in found:
                found = client.get_aws_default_service_quota(ServiceCode="ec2", QuotaCode=code)["Quota"]
            return QuotaValue(value=found["Value"], metric=found.get("UsageMetric", {}).get("MetricDimensions", {}))

    def usage(self, metric: Mapping[str, str]) -> float | None:
        with parsing():
            points = self._client("cloudwatch").get_metric_statistics(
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
            requests = self._client("service-quotas").list_requested_service_quota_change_history_by_quota(
                ServiceCode="ec2", QuotaCode=code, MaxResults=100
            )["RequestedQuotas"]
            return max((each["DesiredValue"] for each in requests if each.get("Status") in _OPEN), default=None)

    def vcpus(self, instance_type: str) -> int:
        with parsing():
            for each in self._client("ec2").describe_instance_types(InstanceTypes=[instance_type])["InstanceTypes"]:
                return int(each["VCpuInfo"]["DefaultVCpus"])
        raise PortError(f"EC2 does not know the type {instance_type}")

    def zones(self, instance_type: str) -> list[str]:
        with parsing():
            offerings = self._client("ec2").describe_instance_type_offerings(
                LocationType="availability-zone", Filters=[{"Name": "instance-type", "Values": [instance_type]}]
            )["InstanceTypeOfferings"]
            return sorted(each["Location"] for each in offerings)

    def _client(self, service: str) -> Any:
        return self.clients.get(service, attempts=2, timeout=2)
