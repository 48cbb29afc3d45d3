"""Options either give policies that IAM and Lambda accept, or are refused at the synthesis."""

import json
import re

import pytest

from coroner_cdk.options import MOST_LOG_GROUPS, OptionError
from coroner_cdk.template import flat
from tests.infra.templates import KEY, granted, with_options

ACCOUNT, REGION = "111122223333", "ap-southeast-2"
# What precedes the name that CloudFormation draws, and the most characters that it draws.
ARNS = {
    "AWS::SQS::Queue": ("sqs", "", 80),
    "AWS::Lambda::Function": ("lambda", "function:", 64),
    "AWS::DynamoDB::Table": ("dynamodb", "table/", 255),
}


def groups(length):
    return [f"/hpc/{number:02}/".ljust(length, "x") for number in range(MOST_LOG_GROUPS)]


def size_of(template, document):
    """The document's characters once it is deployed."""

    def value_of(reference):
        id = reference[1].removesuffix(".Arn")
        if id.startswith("AWS::"):
            return {"AWS::Partition": "aws", "AWS::Region": REGION, "AWS::AccountId": ACCOUNT}[id]
        service, kind, longest = ARNS.get(template.body["Resources"][id]["Type"], ("other", "", 255))
        return f"arn:aws:{service}:{REGION}:{ACCOUNT}:{kind}" + f"Coroner-{id}-0123456789ABC"[:longest]

    def flatten(value):
        return flat(value) if {"Ref", "Fn::Join", "Fn::GetAtt"} & set(value) else value

    text = json.dumps(json.loads(json.dumps(document), object_hook=flatten), separators=(",", ":"))
    return len(re.sub(r"<([\w:.]+)>", value_of, text))


def test_the_most_log_groups_fit_every_policy_beside_a_key_and_a_vpc():
    names = groups(100)
    template = with_options(log_groups=names, key=KEY, vpc="vpc-0abc", vpc_subnets="subnet-0abc")
    for kind, limit in (("AWS::IAM::ManagedPolicy", 6144), ("AWS::IAM::Policy", 10_240)):
        assert max(size_of(template, policy["PolicyDocument"]) for policy in template.all(kind)) <= limit
    assert size_of(template, template.all("AWS::Lambda::Permission", "LogEvents")) < 20_000 - 200 * len(names)
    reads = granted(template.one("AWS::IAM::ManagedPolicy", "ReadPolicy")["PolicyDocument"]["Statement"])
    assert reads["logs:DescribeSubscriptionFilters"] == {"*"}
    assert {arn.partition(":log-group:")[2] for arn in reads["logs:FilterLogEvents"]} == {
        *(f"{name}:*" for name in names),
        *("/aws/parallelcluster/*", "/aws/sagemaker/Clusters/*"),  # and no pod's output or audit log
    }


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"log_groups": groups(130)}, "option log_groups: the read policy .* 6144; put a prefix"),
        (
            {"watch": [{"team": str(number)} for number in range(30)], "narrow_console_permission": True},
            "option watch: the read policy .* 6144; give fewer selectors",
        ),
    ],
)
def test_what_cannot_fit_is_refused_by_the_option_that_is_to_blame(options, error):
    with pytest.raises(OptionError, match=error):
        with_options(**options)
