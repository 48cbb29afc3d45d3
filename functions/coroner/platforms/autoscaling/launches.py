"""Auto Scaling's reports of the launches that it made for a group, Batch's and EKS's groups included."""

from bisect import bisect_left
from collections.abc import Sequence

import msgspec

from coroner.model.base import epoch
from coroner.model.envelope import Envelope
from coroner.model.facts import Fact
from coroner.model.findings import Evidence
from coroner.model.identifiers import INSTANCE_ID
from coroner.model.identity import Clues
from coroner.model.launches import LaunchError, LaunchOutcome, ShownTags
from coroner.model.notes import note_of, plain
from coroner.platforms.ec2.facts import AUTO_SCALING_SERVICE, LaunchCall
from coroner.platforms.ec2.launch_messages import types_in, zones_in
from coroner.platforms.ec2.launches import SAME_LAUNCH_WITHIN, calls_in, outcome_of

GROUP_TAG = "aws:autoscaling:groupName"


class _Activity(msgspec.Struct, rename="pascal"):
    auto_scaling_group_name: str
    start_time: str | None = None
    request_id: str | None = None
    status_code: str = "Failed"
    status_message: str = ""
    details: dict[str, object] = {}
    instance_id: str = msgspec.field(default="", name="EC2InstanceId")


def launch_succeeded(event: Envelope) -> list[Fact]:
    return [_call(event, event.read(_Activity))]


def launch_failed(event: Envelope) -> list[Fact]:
    activity = event.read(_Activity)
    message = activity.status_message or f"{event.detail_type}: {activity.status_code}"
    call = _call(event, activity)
    return [
        msgspec.structs.replace(
            call,
            request_id=activity.request_id,
            types=types_in(message),
            zones=call.zones or zones_in(message),
            instance_ids=tuple(INSTANCE_ID.findall(activity.instance_id)),
            missing=1,
            tags=ShownTags(pool=((GROUP_TAG, activity.auto_scaling_group_name),)),
            errors=(LaunchError(message=message, evidence=Evidence(origin="Auto Scaling", text=message)),),
        )
    ]


def _call(event: Envelope, activity: _Activity) -> LaunchCall:
    group, zone = activity.auto_scaling_group_name, activity.details.get("Availability Zone")
    return LaunchCall(
        # A success is reported only once the instance is in service, after later failures, which it does not resolve.
        at=epoch(activity.start_time) if activity.start_time else event.at,
        launcher=AUTO_SCALING_SERVICE,
        caller=AUTO_SCALING_SERVICE,
        fleet=event.identify(Clues(tags={GROUP_TAG: group})).fleet,
        pool=group,
        zones=(zone,) if zone and isinstance(zone, str) else (),
    )


def outcomes(facts: Sequence[Fact]) -> list[LaunchOutcome] | None:
    calls = calls_in(facts)
    if not calls or calls[0].launcher != AUTO_SCALING_SERVICE:
        return None
    reports = [call for call in calls if call.api is None and call.errors]
    return [outcome_of(_with_group(call, reports) if call.errors and not call.pool else call) for call in calls]


def _with_group(call: LaunchCall, reports: Sequence[LaunchCall]) -> LaunchCall:
    """The call with the group that CloudTrail may not name, from Auto Scaling's report that quotes its error."""
    start = bisect_left(reports, call.at - SAME_LAUNCH_WITHIN, key=lambda report: report.at)
    end = bisect_left(reports, call.at + SAME_LAUNCH_WITHIN, key=lambda report: report.at)
    quoting = [report for report in reports[start:end] if _quotes(report, call)]
    report = min(quoting, key=lambda report: abs(report.at - call.at), default=None)
    if report is None:
        return call
    tags = msgspec.structs.replace(call.tags, pool=report.tags.pool)
    return msgspec.structs.replace(call, pool=report.pool, fleet=report.fleet, at=report.at, tags=tags)


def _quotes(report: LaunchCall, call: LaunchCall) -> bool:
    return report.request_id == call.request_id or any(
        _tells_of(report.errors[0].message, each) for each in call.errors
    )


def _tells_of(text: str, error: LaunchError) -> bool:
    """Whether the text quotes the error. Where words are hidden in both, the rules must have found the same cause."""
    causes = [note.finding.cause for each in (text, error.message) if (note := note_of(each)) and note.finding]
    if len(causes) == 2:
        return causes[0] == causes[1]
    first_sentence = plain(error.message).partition(". ")[0].rstrip(".")
    return any(part and part in plain(text) for part in (first_sentence, error.code))
