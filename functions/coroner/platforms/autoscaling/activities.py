"""A scaling activity, as its event and DescribeScalingActivities both give it."""

import msgspec

from coroner.model.identifiers import INSTANCE_ID

GROUP_TAG = "aws:autoscaling:groupName"
ORIGIN = "Auto Scaling"


class Activity(msgspec.Struct, rename="pascal"):
    auto_scaling_group_name: str
    start_time: str | float | None = None
    request_id: str | None = None
    status_code: str = "Failed"
    status_message: str = ""
    description: str = ""
    cause: str = ""
    origin: str | None = None
    destination: str | None = None
    details: dict[str, object] | str = ""
    instance_id: str = msgspec.field(default="", name="EC2InstanceId")

    @property
    def instance_ids(self) -> list[str]:
        return INSTANCE_ID.findall(self.instance_id or self.description)[:1]
