import json

from coroner.model.logs import LogLine
from coroner.platforms.eks.karpenter_log import parse
from coroner_sandbox import fleet_reports as reports

AT, INSTANCE = 1_798_192_800, "i-0123456789abcdef0"


def registered(name):
    return reports.karpenter_line(
        AT, "registered nodeclaim", {"provider-id": f"aws:///a/{INSTANCE}", "Node": {"name": name}}
    )


def facts(text):
    return parse(LogLine("/aws/containerinsights/train/application", "pods", AT, text))


def test_only_a_hosts_name_is_kept_for_a_command():
    assert dict(facts(registered("ip-10-0-1-7.ec2.internal"))[0].names)["node"] == "ip-10-0-1-7.ec2.internal"
    assert "node" not in dict(facts(registered("a; reboot"))[0].names)


def test_another_pods_line_and_a_misshapen_one_say_nothing():
    other = json.dumps(json.loads(registered("a")) | {"kubernetes": {"pod_name": "web-1"}})
    assert [facts(each) for each in (other, '{"log": "nodeclaim"}', '{"message": ["nodeclaim"]}', "{nodeclaim")] == [
        []
    ] * 4
