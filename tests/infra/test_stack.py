import json

import msgspec
import pytest
from aws_cdk import App, Environment, Stack
from aws_cdk import aws_ec2 as ec2
from aws_cdk import aws_events as events
from aws_cdk import aws_kms as kms

from coroner.model.deployment import DeploymentRecord
from coroner.model.settings import RESOURCES_VARIABLE, SETTINGS_VARIABLE, Settings
from coroner_cdk import Coroner, CoronerStack, OptionError
from coroner_cdk.context import KNOWN
from coroner_cdk.options import MOST_SETTINGS_BYTES
from coroner_cdk.stack import stack_name
from coroner_cdk.template import flat
from tests.infra.templates import EVERY_OPTION, KEY, NO_BUNDLING

FUNCTION = "AWS::Lambda::Function"
FIXED_NAMES = {
    "AWS::Logs::LogGroup": "LogGroupName",
    "AWS::Events::EventBus": "Name",
    "AWS::SSM::Parameter": "Name",
    "AWS::CloudWatch::Alarm": "AlarmName",
}


def record_of(template):
    return msgspec.json.decode(flat(template.one("AWS::SSM::Parameter")["Value"]), type=DeploymentRecord)


def stack_in_oregon():
    return Stack(App(context=NO_BUNDLING), "Own", env=Environment(account="111122223333", region="us-west-2"))


def test_the_template_with_every_option_has_every_option():
    assert {name.replace("-", "_") for name in EVERY_OPTION} == set(KNOWN)


def test_with_no_options_it_watches_everything_on_a_bus_called_coroner(default):
    assert record_of(default).settings == Settings(account="<AWS::AccountId>", region="<AWS::Region>")
    assert default.one("AWS::SSM::Parameter")["Name"] == "/coroner/coroner"
    assert default.one("AWS::Events::EventBus")["Name"] == "coroner"
    assert default.one("AWS::Events::Archive")["SourceArn"] == default.arn("AWS::Events::EventBus")
    assert {(each["Runtime"], *each["Architectures"]) for each in default.all(FUNCTION)} == {("python3.13", "arm64")}
    assert not default.of("AWS::CloudWatch::Dashboard")


def test_functions_and_commands_are_told_the_same(every_option):
    record = record_of(every_option)
    assert record.settings.name == "research"
    for function in ("Ec2Events", "LogEvents", "Examine", "Sweep"):
        assert msgspec.convert(every_option.variable(function, SETTINGS_VARIABLE), Settings) == record.settings
    assert every_option.variable("Sweep", RESOURCES_VARIABLE) == msgspec.to_builtins(record.resources)
    assert record.resources.log_destination == flat(every_option.arn(FUNCTION, "LogEvents"))
    assert record.resources.chat_topic == f"<{every_option.id('AWS::SNS::Topic', 'Chat')}>"


def test_a_pattern_with_two_braces_is_not_taken_for_a_reference(every_option):
    assert record_of(every_option).settings.redact == (EVERY_OPTION["redact"],)
    assert "{{" not in flat(every_option.one("AWS::SSM::Parameter")["Value"])


def test_the_largest_settings_leave_lambda_room_for_the_longest_names(every_option):
    longest = {"table": 255, "bucket": 63, "urgent-queue": 141, "routine-queue": 141, "log-destination": 123}
    resources = {name: "x" * longest.get(name, 150) for name in every_option.variable("Sweep", RESOURCES_VARIABLE)}
    names = len(SETTINGS_VARIABLE + RESOURCES_VARIABLE)
    assert MOST_SETTINGS_BYTES + len(msgspec.json.encode(resources)) + names <= 4096


def test_an_existing_bus_is_used_and_archived(every_option):
    assert not every_option.of("AWS::Events::EventBus")
    assert record_of(every_option).resources.bus == EVERY_OPTION["bus"]
    archive = every_option.one("AWS::Events::Archive")
    assert (archive["SourceArn"], archive["EventPattern"]) == (EVERY_OPTION["bus"], {"source": ["coroner"]})


def test_a_bus_in_another_account_is_not_archived():
    stack = stack_in_oregon()
    bus = events.EventBus.from_event_bus_arn(stack, "Bus", "arn:aws:events:us-west-2:444455556666:event-bus/central")
    coroner = Coroner(stack, "Coroner", bus=bus)
    assert coroner.archive is None
    with pytest.raises(OptionError, match="option name: Own/Coroner is already called 'coroner'"):
        Coroner(stack, "Second")


def test_retention_holds_for_consoles_and_the_archive(every_option):
    (rule,) = every_option.one("AWS::S3::Bucket")["LifecycleConfiguration"]["Rules"]
    assert rule["ExpirationInDays"] == every_option.one("AWS::Events::Archive")["RetentionDays"] == 30
    assert all(group["RetentionInDays"] for group in every_option.all("AWS::Logs::LogGroup"))


def test_only_the_table_and_the_bucket_are_kept_and_neither_has_a_name_that_blocks_a_new_deploy(default):
    kept = [each for each in default.body["Resources"].values() if each.get("DeletionPolicy", "Delete") != "Delete"]
    # A plain Retain would also keep what a failed first create made.
    assert {(each["DeletionPolicy"], each["UpdateReplacePolicy"]) for each in kept} == {
        ("RetainExceptOnCreate", "Retain")
    }
    assert sorted(each["Type"] for each in kept) == ["AWS::DynamoDB::Table", "AWS::S3::Bucket"]
    assert not any({"TableName", "BucketName"} & set(each["Properties"]) for each in kept)


def test_the_stateful_resources_keep_their_logical_ids(default, every_option):
    """A new id would replace them at the next deploy."""
    for template in (default, every_option):
        assert template.id("AWS::DynamoDB::Table") == "CoronerStorageTable160DE1E7"
        assert template.id("AWS::S3::Bucket") == "CoronerStorageBucketD5FFEE52"
    assert default.id("AWS::Events::EventBus") == "CoronerEventsBus1A8BEEBD"


def test_two_deployments_share_no_name(embedded):
    for kind, field in FIXED_NAMES.items():
        names = [each[field] for each in embedded.all(kind)]
        assert len(set(names)) == len(names)
    assert stack_name(App(context={"coroner:name": "least"})) != stack_name(App())


def test_no_partition_is_hard_coded(default, embedded):
    assert "arn:aws" not in json.dumps(default.body)
    assert "arn:aws:" not in json.dumps(embedded.body)


def test_email_gets_pages_tickets_and_alarms(every_option):
    incidents, alarms = (every_option.one("AWS::SNS::Subscription", topic) for topic in ("Incidents", "Alarms"))
    assert incidents["Endpoint"] == alarms["Endpoint"] == "hpc@example.com"
    assert incidents["FilterPolicy"] == {"severity": ["page", "ticket"]}
    assert "FilterPolicy" not in alarms


def test_the_dashboard_shows_this_deployments_metrics(every_option):
    body = flat(every_option.one("AWS::CloudWatch::Dashboard")["DashboardBody"])
    graphs = json.dumps([widget["properties"].get("metrics") for widget in json.loads(body)["widgets"]])
    for metric, dimension in (("Verdicts", "Cause"), ("Failures", "Fleet")):
        assert rf"{{Coroner,Deployment,{dimension}}} MetricName=\"{metric}\" Deployment=\"research\"" in graphs


def test_alarms_and_idle_polling_leave_a_dollar_of_the_three_for_the_sweep(default):
    alarms = default.all("AWS::CloudWatch::Alarm")
    metrics = sum(sum("MetricStat" in each for each in alarm.get("Metrics", [])) or 1 for alarm in alarms)
    # Lambda keeps up to five long polls of 20 seconds open on each queue.
    polls = len(default.all("AWS::Lambda::EventSourceMapping")) * 5 * 30 * 86400 / 20
    assert metrics * 0.10 + polls * 0.40 / 1e6 < 2


@pytest.mark.parametrize(
    ("make", "error"),
    [
        (lambda stack: {"bus": "shared"}, "option bus: 'shared' is not an aws_events.IEventBus"),
        (lambda stack: {"key": kms.Key.from_key_arn(stack, "Key", KEY)}, "option key: it is in eu-west-1"),
        (lambda stack: {"key": kms.Alias.from_alias_name(stack, "Key", "alias/x")}, "option key: give the key itself"),
        (lambda stack: {"vpc_subnets": ec2.SubnetSelection()}, "option vpc_subnets: give vpc too"),
        (lambda stack: {"retention": 5}, "option retention: .* did you mean retention_days"),
    ],
)
def test_the_construct_refuses_a_resource_that_cannot_work(make, error):
    stack = stack_in_oregon()
    with pytest.raises(OptionError, match=error):
        Coroner(stack, "Coroner", **make(stack))


@pytest.mark.parametrize(
    ("context", "error"),
    [
        ({"key": "alias/mine"}, "option key: 'alias/mine' is not a key's ARN"),
        ({"bus": "arn:aws:sqs:us-east-1:111122223333:q"}, "option bus: .* is not a bus's name or ARN"),
        ({"bus": 5}, "option bus: 5 is not"),
        ({"key": ""}, "option key: '' is not"),
        ({"vpc": "vpc-0abc"}, "option vpc_subnets: vpc needs a list of subnet ids"),
        ({"vpc": "vpc-0abc", "vpc-subnets": "private"}, "option vpc_subnets: 'private' is not a subnet's id"),
    ],
)
def test_the_stack_refuses_a_wrong_name_for_a_resource(context, error):
    with pytest.raises(OptionError, match=error):
        CoronerStack(App(context={f"coroner:{name}": value for name, value in context.items()}), "Coroner")
