"""A launch's verdict gives the quota to ask for. Each read is optional."""

import pytest

from coroner_sandbox.cluster_logs import VCPU_LIMIT
from tests.simulation.cluster import RESOURCE

QUOTA = "servicequotas:GetServiceQuota"


def verdict(world, cluster, failures=1):
    for number in range(failures):
        names = [RESOURCE.node_name(number + 1)]
        cluster.ship(cluster.logs.launch_failed(world.now + 20 * number + 1, RESOURCE, names, number + 1, VCPU_LIMIT))
    world.run(240)
    return world.events("Launch Failed")[-1]


@pytest.mark.parametrize(
    ("denied", "numbers"),
    [
        (None, [64, 32, 224]),
        (QUOTA, [None, None, None]),
        ("cloudwatch:GetMetricStatistics", [64, None, 256]),
        ("ec2:DescribeInstanceTypes", [64, 32, None]),
        ("servicequotas:ListRequestedServiceQuotaChangeHistoryByQuota", [64, 32, 224]),
    ],
)
def test_a_denial_costs_only_its_own_detail(world, cluster, denied, numbers):
    world.ports.limits.denied.add(denied)
    found = verdict(world, cluster)
    (quota,) = found["quotas"]
    assert (found["cause"], quota["code"]) == ("vcpu-quota", "L-417A185B")
    assert [quota[each] for each in ("value", "used", "needed")] == numbers
    assert (f"--desired-value {numbers[2]}" in found["remedy"]) == bool(numbers[2])


def test_revisions_share_one_read(world, cluster):
    assert verdict(world, cluster, failures=8)["quotas"][0]["needed"] == 32 + 8 * 192
    assert world.network.calls[QUOTA] == 1


def test_a_request_that_is_open_and_enough_is_not_made_again(world, cluster):
    world.ports.limits.open_request = 768
    remedy = verdict(world, cluster)["remedy"]
    assert ("A request for 768 is open" in remedy, "request-service-quota-increase" in remedy) == (True, False)


def test_a_service_that_hangs_delays_the_verdict_by_seconds(world, cluster):
    world.network.take_down("servicequotas", world.now, 3600, hangs=True)
    start = world.now
    assert world.published_at(verdict(world, cluster)) < start + 30
    assert not world.network.timeouts
