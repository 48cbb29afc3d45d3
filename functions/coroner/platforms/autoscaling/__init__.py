"""Auto Scaling groups: their names, and their launches."""

from pathlib import Path

from coroner.model.identity import Clues, Identity
from coroner.model.platform import EventSource, Platform
from coroner.platforms.autoscaling.launches import GROUP_TAG, launch_failed, launch_succeeded, outcomes


def _identify(clues: Clues) -> Identity:
    group = clues.tags.get(GROUP_TAG)
    return Identity(fleet=group, pool=group, pool_tags=((GROUP_TAG, group),)) if group else Identity()


AUTO_SCALING = Platform(
    name="autoscaling",
    tags=(GROUP_TAG,),
    identify=_identify,
    events=(
        EventSource("aws.autoscaling", "EC2 Instance Launch Successful", launch_succeeded),
        EventSource("aws.autoscaling", "EC2 Instance Launch Unsuccessful", launch_failed),
    ),
    launches=outcomes,
    rules=Path(__file__).with_name("rules"),
)
