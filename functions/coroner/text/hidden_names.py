"""Applies a user's patterns to the names in what is sent: nodes, origins, addresses, images, callers."""

from typing import TypeVar, cast

from msgspec import Struct
from msgspec.structs import asdict, replace

from coroner.model.cases import Case
from coroner.model.events import CapacityBlockEnding
from coroner.model.facts import redacted
from coroner.model.incidents import Incident
from coroner.text.redact import Redactor

Sent = TypeVar("Sent", Case, Incident, CapacityBlockEnding)

_AS_STORED = {
    *("message", "remedy", "outage_remedy", "text"),  # hidden already
    *("id", "instance_id", "case_id", "case_ids", "jobs", "cluster_name", "fleet", "console"),  # consumers act on them
    *(
        "rule",
        "rule_set",
        "fingerprint",
        "error_code",
        "pcluster_failure_type",
        "resolution",
        "merged_into",
        "merged_from",
        "time",
        "datetime",
        "termination_time",
        "event_id",
        "reservation_id",
        "labels",
        "quotas",
        "last_good_time",
        "launch_time",
        "end_time",
    ),
}


def with_names_hidden(record: Sent, redactor: Redactor) -> Sent:
    """The case or incident as it is sent. The stored one keeps its names and addresses, which are joined by."""

    def hidden(part: Struct) -> Struct:
        shown = {name: each for name, each in asdict(part).items() if name not in _AS_STORED}
        return replace(part, **{name: redacted(each, redactor.redact_further, hidden) for name, each in shown.items()})

    return cast(Sent, hidden(record)) if redactor.has_patterns else record
