"""The optional reads, against botocore's own models of the requests and replies."""

import boto3
import pytest
from botocore.stub import ANY, Stubber

from coroner.aws.limits import AccountLimits
from coroner.model.quotas import quota_for
from coroner.ports import Denied

METRIC = {"Class": "P/OnDemand", "Resource": "vCPU", "Service": "EC2", "Type": "Resource"}
ASKED = {"ServiceCode": "ec2", "QuotaCode": "L-417A185B"}


class Stubs(dict):
    def __missing__(self, service):
        self[service] = stubber = Stubber(boto3.client(service, region_name="us-east-1"))
        stubber.activate()
        return stubber

    def get(self, service, **patience):
        return self[service].client


@pytest.fixture
def stubs():
    return Stubs()


@pytest.fixture
def limits(stubs):
    return AccountLimits(stubs, lambda: 1_800_000_000)


def test_a_quota_with_no_applied_value_has_the_default(stubs, limits):
    stubs["service-quotas"].add_client_error("get_service_quota", "NoSuchResourceException", expected_params=ASKED)
    default = {"Quota": {"Value": 0.0, "UsageMetric": {"MetricDimensions": METRIC}}}
    stubs["service-quotas"].add_response("get_aws_default_service_quota", default, ASKED)
    quota = limits.quota("L-417A185B")
    assert (quota.value, quota.metric) == (0, METRIC)


def test_a_denial_is_one(stubs, limits):
    stubs["service-quotas"].add_client_error("get_service_quota", "AccessDeniedException")
    with pytest.raises(Denied):
        limits.quota("L-417A185B")


@pytest.mark.parametrize(("points", "used"), [([96.0, 192.0], 192), ([], None)])
def test_the_use_is_the_recent_peak(stubs, limits, points, used):
    dimensions = [{"Name": name, "Value": value} for name, value in METRIC.items()]
    asked = {
        "Namespace": "AWS/Usage",
        "MetricName": "ResourceCount",
        "Dimensions": dimensions,
        "Statistics": ["Maximum"],
    }
    reply = {"Datapoints": [{"Maximum": each} for each in points]}
    stubs["cloudwatch"].add_response(
        "get_metric_statistics", reply, asked | dict.fromkeys(["StartTime", "EndTime", "Period"], ANY)
    )
    assert limits.usage(METRIC) == used


def test_only_a_request_that_is_still_open_counts(stubs, limits):
    requests = [{"Status": "DENIED", "DesiredValue": 999.0}, {"Status": "CASE_OPENED", "DesiredValue": 384.0}]
    stubs["service-quotas"].add_response(
        "list_requested_service_quota_change_history_by_quota", {"RequestedQuotas": requests}
    )
    assert limits.requested("L-417A185B") == 384


def test_a_types_size_and_zones(stubs, limits):
    stubs["ec2"].add_response("describe_instance_types", {"InstanceTypes": [{"VCpuInfo": {"DefaultVCpus": 192}}]})
    offerings = [{"Location": each} for each in ("us-east-1f", "us-east-1b")]
    stubs["ec2"].add_response("describe_instance_type_offerings", {"InstanceTypeOfferings": offerings})
    assert (limits.vcpus("p5.48xlarge"), limits.zones("p5.48xlarge")) == (192, ["us-east-1b", "us-east-1f"])


@pytest.mark.parametrize(
    ("instance_type", "on_demand", "spot"),
    [
        ("im4gn.large", "L-1216C47A", "L-34B43A08"),
        ("inf2.xlarge", "L-1945791B", "L-B5D1601B"),
        ("d3.xlarge", "L-1216C47A", "L-34B43A08"),
        ("dl1.24xlarge", "L-6E869C2A", "L-85EED4F7"),
        ("trn1n.32xlarge", "L-2C3B7624", "L-6B0D517C"),
        ("gr6.4xlarge", "L-DB2E81BA", "L-3819A6DF"),
        ("p6-b200.48xlarge", "L-417A185B", "L-7212CCBC"),
        ("hpc7a.96xlarge", "L-F7808C92", None),
        ("u-6tb1.112xlarge", "L-43DA4232", None),
        ("mac2.metal", None, None),
    ],
)
def test_each_type_counts_towards_its_familys_quota(instance_type, on_demand, spot):
    found = [quota_for(instance_type, spot=each) for each in (False, True)]
    assert [each and each.code for each in found] == [on_demand, spot]
