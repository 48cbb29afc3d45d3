"""What the emulator does not enforce: who may deliver where, and where a failure goes."""

import json
import re

import pytest

from coroner.model import sizing
from coroner.model.settings import Waits
from coroner.platforms import registry
from coroner_cdk.template import flat
from tests.infra.templates import granted

QUEUE, FUNCTION, RULE = "AWS::SQS::Queue", "AWS::Lambda::Function", "AWS::Events::Rule"
FEEDS = [("QueuesEvents", "Ec2Events"), ("QueuesUrgent", "Examine"), ("QueuesRoutine", "Examine")]


def mapping_of(template, queue):
    arn = template.arn(QUEUE, queue)
    return next(each for each in template.all("AWS::Lambda::EventSourceMapping") if each["EventSourceArn"] == arn)


def grants_to_rules(template):
    """By a target's ARN: the resource that lets EventBridge deliver to it, and the rules that it does so for."""
    grants = {}
    for id, policy in template.of("AWS::SQS::QueuePolicy").items():
        for each in policy["Properties"]["PolicyDocument"]["Statement"]:
            if each["Effect"] == "Allow":
                assert (each["Principal"], each["Action"]) == ({"Service": "events.amazonaws.com"}, "sqs:SendMessage")
                grants[flat(each["Resource"])] = id, flat(each["Condition"]["ArnLike"]["aws:SourceArn"])
    for id, permission in template.of("AWS::Lambda::Permission").items():
        if (each := permission["Properties"])["Principal"] == "events.amazonaws.com":
            grants[flat(each["FunctionName"])] = id, flat(each["SourceArn"])
    return grants


def test_the_rules_ask_for_every_kind_of_event_that_has_a_parser_and_no_other(default):
    patterns = [rule["EventPattern"] for rule in default.all(RULE, "Inbound")]
    asked = [(source, kind) for each in patterns for source in each["source"] for kind in each["detail-type"]]
    assert sorted(asked) == sorted((each.source, each.detail_type) for each in registry().events)
    assert all(len(json.dumps(pattern)) <= 2048 for pattern in patterns)


def test_only_launches_and_stops_come_from_cloudtrail_and_no_dry_run(default):
    detail = default.one(RULE, "ec2calls")["EventPattern"]["detail"]
    assert {"RunInstances", "CreateFleet", "StartInstances", "TerminateInstances"} <= set(detail["eventName"])
    assert detail["errorCode"] == [{"exists": False}, {"anything-but": ["Client.DryRunOperation"]}]


def test_a_rule_is_made_only_once_it_may_send_to_its_target_and_to_its_failure_queue(template):
    grants = grants_to_rules(template)
    assert template.of(RULE)
    used = set()
    for rule in template.of(RULE).values():
        (target,) = rule["Properties"]["Targets"]
        arns = [flat(target["Arn"])]
        if "ScheduleExpression" in rule["Properties"]:
            assert "DeadLetterConfig" not in target  # the next minute is the retry
        elif "InputTransformer" in target:
            assert "DeadLetterConfig" not in target  # it would be sent what the transformer drops
        else:
            arns.append(flat(target["DeadLetterConfig"]["Arn"]))
            assert "Failed" in arns[-1]
        for arn in arns:
            grant, rules = grants[arn]
            assert grant in rule["DependsOn"]
            assert re.fullmatch(r"arn:[^*]+:events:[^*]+:(<AWS::AccountId>|111122223333):rule/\*", rules)
        used.update(arns)
    assert used == grants.keys()


def test_logs_may_invoke_log_events_from_the_heard_groups_of_this_account_only(every_option):
    grants = every_option.all("AWS::Lambda::Permission", "LogEventsFunctionLogs")
    groups = {flat(grant["SourceArn"]).partition(":log-group:")[2] for grant in grants}
    assert groups == {
        *("/aws/parallelcluster/*", "/aws/vendedlogs/pcs/*", "/aws/sagemaker/Clusters/*", "/aws/eks/*"),
        *("/aws/containerinsights/*", "/hpc/head:*", "/batch/*"),
    }
    assert {(each["Principal"], each["SourceAccount"]) for each in grants} == {("logs.amazonaws.com", "111122223333")}


@pytest.mark.parametrize(("queue", "function"), FEEDS)
def test_a_queue_feeds_its_function_message_by_message(default, queue, function):
    mapping, properties = mapping_of(default, queue), default.one(QUEUE, queue)
    assert mapping["FunctionName"] == {"Ref": default.id(FUNCTION, function)}
    assert mapping["FunctionResponseTypes"] == ["ReportBatchItemFailures"]
    assert mapping["BatchSize"] <= 10 or mapping["MaximumBatchingWindowInSeconds"] >= 1
    timeout = default.one(FUNCTION, function)["Timeout"]
    window = mapping["MaximumBatchingWindowInSeconds"]
    # Any window may last 20 seconds on a quiet queue. Two retries must fit in a suspect's two minutes.
    assert timeout + (window and max(window, 20)) < properties["VisibilityTimeout"] < 60
    allowed = granted(default.statements(function))
    for action in ("sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"):
        assert flat(mapping["EventSourceArn"]) in allowed[action]


@pytest.mark.parametrize(("queue", "function"), FEEDS)
def test_a_message_that_keeps_failing_is_kept_for_fourteen_days(default, queue, function):
    properties = default.one(QUEUE, queue)
    failed = default.one(QUEUE, properties["RedrivePolicy"]["deadLetterTargetArn"]["Fn::GetAtt"][0])
    assert properties["MessageRetentionPeriod"] < failed["MessageRetentionPeriod"] == 14 * 86400


def test_an_events_receives_outlast_the_lag_of_describe_instances(default):
    queue = default.one(QUEUE, "QueuesEvents")
    assert (queue["RedrivePolicy"]["maxReceiveCount"] - 3) * queue["VisibilityTimeout"] > Waits().describe_patience


def test_examines_batches_follow_the_console_budget(default, every_option):
    for template, rate in ((default, 16), (every_option, 4)):
        for queue, urgent in (("QueuesUrgent", True), ("QueuesRoutine", False)):
            mapping, feed = mapping_of(template, queue), sizing.wakes(rate, urgent=urgent)
            assert mapping["BatchSize"] == feed.batch_size
            assert mapping["ScalingConfig"] == {"MaximumConcurrency": feed.concurrency}


def test_it_fits_an_account_that_may_run_only_ten_functions(default):
    assert not any("ReservedConcurrentExecutions" in each for each in default.all(FUNCTION))
    assert sum(mapping_of(default, queue)["ScalingConfig"]["MaximumConcurrency"] for queue, _ in FEEDS) <= 8


def test_only_examine_may_wake_itself_past_lambdas_loop_detection(default):
    allowed = [id for id, each in default.of(FUNCTION).items() if each["Properties"].get("RecursiveLoop") == "Allow"]
    assert allowed == [default.id(FUNCTION, "Examine")]


def test_a_failed_log_delivery_is_kept(default):
    failed = default.arn(QUEUE, "FailedInvocations")
    config = default.one("AWS::Lambda::EventInvokeConfig", "LogEvents")
    assert config["DestinationConfig"] == {"OnFailure": {"Destination": failed}}
    assert flat(failed) in granted(default.statements("LogEvents"))["sqs:SendMessage"]


def test_a_failed_sweep_does_not_latch_the_alarm_on_lost_payloads(default):
    config = default.one("AWS::Lambda::EventInvokeConfig", "Sweep")
    assert (config["MaximumRetryAttempts"], config.get("DestinationConfig")) == (0, None)
    (target,) = default.one(RULE, "Schedule")["Targets"]
    assert "DeadLetterConfig" not in target


def test_the_sweep_stops_before_the_filters_are_removed(default):
    (schedule,) = default.of(RULE, "Schedule").values()
    assert schedule["Properties"]["ScheduleExpression"] == "rate(1 minute)"
    assert default.id("Custom::CoronerSubscriptions") in schedule["DependsOn"]
    assert default.one("Custom::CoronerSubscriptions")["Destination"] == default.arn(FUNCTION, "LogEvents")


def test_every_queue_has_an_alarm(default):
    watched = {
        alarm["Dimensions"][0]["Value"]["Fn::GetAtt"][0]: alarm["MetricName"]
        for alarm in default.all("AWS::CloudWatch::Alarm")
        if alarm.get("Namespace") == "AWS/SQS"
    }
    assert watched == {
        id: "ApproximateNumberOfMessagesVisible" if "Failed" in id else "ApproximateAgeOfOldestMessage"
        for id in default.of(QUEUE)
    }


def test_a_sweep_that_no_longer_runs_at_all_raises_its_alarm(default):
    alarm = default.one("AWS::CloudWatch::Alarm", "sweepstopped")
    assert (alarm["TreatMissingData"], alarm["ComparisonOperator"]) == ("breaching", "LessThanThreshold")


def test_alarms_reach_a_topic_that_cloudwatch_may_publish_to(default):
    topic = {"Ref": default.id("AWS::SNS::Topic", "Alarms")}
    assert all(alarm["AlarmActions"] == [topic] for alarm in default.all("AWS::CloudWatch::Alarm"))
    assert "KmsMasterKeyId" not in default.one("AWS::SNS::Topic", "Alarms")
    statements = default.one("AWS::SNS::TopicPolicy", "Alarms")["PolicyDocument"]["Statement"]
    assert [each["Principal"] for each in statements if each["Effect"] == "Allow"] == [
        {"Service": "cloudwatch.amazonaws.com"}
    ]
