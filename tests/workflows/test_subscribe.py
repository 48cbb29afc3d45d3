import pytest

from coroner.model.logs import LogLine
from coroner.model.platform import LogSource
from coroner.model.settings import Settings
from coroner.model.subscriptions import Filter
from coroner.platforms import registry
from coroner.platforms.parallelcluster import CLUSTER_LOGS
from coroner.ports import Denied, PortError, Unavailable
from coroner.storage.subscriptions import subscriptions
from coroner.workflows import backfill
from coroner.workflows import subscribe as workflow
from coroner.workflows.context import Context
from coroner_sandbox.ec2 import Machine
from tests.fakes.log_groups import MemoryLogGroups
from tests.fakes.world import World
from tests.platforms.parallelcluster.head_node import CLUSTER, GROUP, stream

DESTINATION = "arn:aws:lambda:us-east-1:111122223333:function:log-events"
OURS = Filter(name="coroner-coroner", pattern=CLUSTER_LOGS.pattern, destination=DESTINATION)


def foreign(name):
    return Filter(name=name, pattern="", destination="arn:aws:firehose:us-east-1:111122223333:deliverystream/audit")


class Account:
    def __init__(self):
        self.world = World(sweeping=False)
        self.logs = MemoryLogGroups(self.world.clock)
        self.recorded = []

    def cluster(self, group=GROUP, name=CLUSTER, ages=()):
        """Without a name it has no head node. One line is logged for each age."""
        self.logs.create(group)
        if name:
            tags = {"parallelcluster:node-type": "HeadNode", "parallelcluster:cluster-name": name}
            self.world.fleet.launch(self.world.now - 86400, Machine(tags=tags))
        text = "[slurm_plugin.clustermgtd:manage_cluster] - INFO - {}"
        now = self.world.now
        self.logs.lines[group] = [LogLine(group, stream("clustermgtd"), now - age, text.format(age)) for age in ages]

    def sweep(self, times=1, **settings):
        for _ in range(times):
            began = self.world.now
            try:
                workflow.subscribe(Context(self.world.ports, Settings(**settings), registry()), self.logs, DESTINATION)
            finally:
                self.took = self.world.now - began
                self.world.clock.run_until(began + 60)

    def ages(self):
        return [int(line.text.rpartition(" ")[2]) for line in self.recorded]

    def row(self, group=GROUP):
        return next(one for one in subscriptions(self.world.context.store) if one.group == group)


@pytest.fixture
def account(monkeypatch):
    account = Account()
    monkeypatch.setattr(backfill, "record_logs", lambda _, lines: account.recorded.extend(lines))
    return account


def subscribed(account):
    def wanted(group):
        return Filter(name=OURS.name, pattern=registry().log_source(group).pattern, destination=DESTINATION)

    return {group for group, filters in account.logs.subscribed.items() if filters.get(OURS.name) == wanted(group)}


def test_cluster_groups_are_found_now_and_later_and_others_only_by_name(account):
    for name in ("/aws/parallelcluster/ParallelClusterApi", "/hpc/a", "/hpc/ab", "/lab/1", "/lab/2"):
        account.logs.create(name)
    account.cluster()
    account.sweep(log_groups=("/hpc/a", "/lab/*"))
    assert subscribed(account) == {GROUP, "/hpc/a", "/lab/1", "/lab/2"}
    account.cluster("/aws/parallelcluster/later-202612251001", name=None)
    account.sweep(log_groups=("/hpc/a", "/lab/*"))
    assert "/aws/parallelcluster/later-202612251001" in subscribed(account)


def test_discovery_can_be_turned_off(account):
    account.cluster()
    account.sweep(discover_log_groups=False)
    assert not account.logs.calls


def test_a_sweep_with_nothing_to_do_only_lists_the_groups(account):
    account.cluster(ages=[100])
    account.sweep(3)
    account.logs.calls.clear()
    usage = account.world.network.usage.copy()
    account.sweep()
    assert account.logs.calls == {"groups": len(registry().logs)}
    assert set(account.world.network.usage - usage) <= {"dynamodb-reads", "dynamodb:Query"}


@pytest.mark.parametrize(("seconds", "ages"), [(3600, [3500, 900, 200]), (600, [200]), (0, [])])
def test_the_backfill_reads_nothing_older_than_it_should(account, seconds, ages):
    account.cluster(ages=[9000, 3700, 3500, 900, 200])
    account.sweep(4, backfill_seconds=seconds)
    assert account.ages() == ages
    assert account.row().backfill is None


def test_the_backfill_covers_the_moments_before_the_filter_takes_effect(account):
    account.cluster()
    late = LogLine(GROUP, stream("clustermgtd"), account.world.now + 5, "slurm_plugin.clustermgtd -5")
    account.sweep()
    account.logs.lines[GROUP].append(late)
    account.sweep()
    assert account.ages() == [-5]


def test_deleted_clusters_are_not_backfilled_even_if_the_name_is_in_use_again(account):
    account.cluster("/aws/parallelcluster/gone-202601010000", name=None, ages=[301])
    account.cluster(f"/aws/parallelcluster/{CLUSTER}-202601010000", name=None, ages=[302])
    account.cluster(ages=[303])
    account.sweep(3)
    assert account.ages() == [303]


def test_a_long_backfill_keeps_to_the_time_limit_and_carries_on(account):
    ages = list(range(3000, 100, -50))
    account.cluster(ages=ages)
    account.logs.lines[GROUP][3:3] = [LogLine(GROUP, stream("syslog"), account.world.now - 2880, "chronyd")] * 6
    account.logs.page_seconds = 4
    account.sweep()
    assert account.took <= workflow.TIME_LIMIT + 5
    assert 0 < len(account.recorded) < len(ages)
    account.sweep(6)
    assert account.ages() == ages


def test_a_backfill_survives_a_throttle_and_an_expired_token(account):
    account.cluster(ages=range(900, 100, -100))
    account.logs.page_seconds = 25
    account.sweep()
    account.logs.errors["read", GROUP] = Unavailable("Rate exceeded")
    with pytest.raises(Unavailable):
        account.sweep()
    account.logs.errors["read", GROUP] = PortError("The specified nextToken is invalid")
    account.sweep()
    account.logs.errors.clear()
    account.sweep(4)
    assert set(account.ages()) == set(range(900, 100, -100))


def test_a_sweep_that_died_after_putting_the_filter_still_backfills(account):
    account.cluster(ages=[500])
    account.logs.subscribed[GROUP][OURS.name] = OURS
    account.sweep()
    assert (account.ages(), account.logs.calls["put_filter"]) == ([500], 0)


def test_hundreds_of_old_groups_do_not_hold_up_a_new_one(account):
    for number in range(200):
        account.cluster(f"/aws/parallelcluster/old{number}-202601010000", name=None)
    account.cluster()
    account.sweep()
    assert GROUP in subscribed(account)
    assert account.took <= workflow.TIME_LIMIT + 1
    account.sweep(3)
    assert len(subscribed(account)) == 201


def test_a_full_group_is_reported_once_left_alone_and_joined_when_a_slot_is_free(account):
    account.cluster(ages=[10])
    others = {name: foreign(name) for name in "abcde"}
    account.logs.subscribed[GROUP] = dict(others)
    account.sweep(6)
    assert account.logs.subscribed[GROUP] == others
    assert (account.row().problem, len(account.world.ports.telemetry.warnings)) == ("no-free-slot", 1)
    assert "a, b, c, d, e" in account.row().advice
    del account.logs.subscribed[GROUP]["c"]
    account.sweep(3)
    assert (subscribed(account), account.row().problem, account.ages()) == ({GROUP}, None, [10])


def test_somebody_elses_filter_of_the_same_name_is_not_overwritten(account):
    account.cluster()
    account.logs.subscribed[GROUP][OURS.name] = foreign(OURS.name)
    account.sweep(4)
    assert (account.row().problem, account.logs.calls["put_filter"]) == ("name-taken", 0)


def test_groups_that_cannot_be_subscribed_are_reported_and_do_not_stop_the_rest(account):
    account.cluster()
    account.logs.create("/cold", log_class="INFREQUENT_ACCESS")
    for name in ("/coroner/coroner/examine", "/coroner/staging/sweep", "/aws/lambda/consumer", "/locked"):
        account.logs.create(name)
    account.logs.errors["put_filter", "/locked"] = Denied("not authorized")
    account.sweep(log_groups=("/*", "/typo"))
    assert subscribed(account) == {GROUP}
    assert {one.group: one.problem for one in subscriptions(account.world.context.store)} == {
        GROUP: None,
        "/cold": "wrong-class",
        "/coroner/coroner/examine": "own-logs",
        "/coroner/staging/sweep": "own-logs",
        "/aws/lambda/consumer": "own-logs",
        "/locked": "refused",
        "/typo": "missing",
    }


def test_a_lost_filter_comes_back_at_once_for_a_new_group_and_soon_otherwise(account):
    account.cluster()
    account.sweep()
    account.logs.create(GROUP)
    account.sweep()
    assert subscribed(account) == {GROUP}
    account.logs.subscribed.clear()
    account.sweep(16)
    assert subscribed(account) == {GROUP}


def test_an_upgrade_changes_the_pattern_without_a_second_backfill(account, monkeypatch):
    account.cluster(ages=[500])
    account.sweep(3)
    monkeypatch.setattr(LogSource, "pattern", '?"new"')
    account.sweep()
    assert (account.logs.subscribed[GROUP][OURS.name].pattern, account.ages()) == ('?"new"', [500])


def test_a_group_that_is_no_longer_named_loses_the_filter_or_is_reported(account):
    account.logs.create("/a")
    account.logs.create("/b")
    account.logs.subscribed["/a"]["audit"] = foreign("audit")
    account.sweep(log_groups=("/a", "/b"))
    account.logs.errors["filters", "/b"] = Denied("not authorized")
    account.sweep()
    assert (list(account.logs.subscribed["/a"]), account.row("/a").problem) == (["audit"], None)
    assert account.row("/b").advice.endswith("--log-group-name /b --filter-name coroner-coroner")
