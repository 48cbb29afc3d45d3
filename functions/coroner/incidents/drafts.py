"""An incident while a sweep works on it, beside the others of its fleet."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from coroner.incidents.keys import Key
from coroner.model.incidents import Incident, IncidentStatus, Outage
from coroner.model.totals import Totals

_MOST_MERGED = 20


@dataclass(eq=False)
class Draft:
    key: Key
    incident: Incident
    totals: Totals = field(default_factory=Totals)
    outage: Outage | None = None
    inherits_page: bool = False
    """It carries on an incident that has paged, so it has that severity and rings nobody."""
    worsened: bool = False
    """Its outage has come back or has spread, which is worth a second page."""

    @property
    def is_open(self) -> bool:
        return self.incident.status == IncidentStatus.OPEN

    def merge_into(self, other: "Draft", why: str) -> None:
        mine, theirs = self.incident, other.incident
        self.incident = replace(mine, status=IncidentStatus.MERGED, merged_into=theirs.id, resolution=why)
        if mine.revision and other.is_open and mine.id not in theirs.merged_from:
            other.incident = replace(theirs, merged_from=(*theirs.merged_from, mine.id)[-_MOST_MERGED:])

    def resolve(self, why: str) -> None:
        self.incident = replace(self.incident, status=IncidentStatus.RESOLVED, resolution=why)
