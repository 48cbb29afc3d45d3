"""What the deployment knows of itself, and where each step of the sweep left off."""

from coroner.model.base import Record, iso
from coroner.storage.rows import Row, Store

KEY = "deployment"
MOST_FLEETS = 20

Impaired = dict[str, tuple[str, ...]]
"""By instance id, the status checks that were failing at the last sweep."""


class Sweeps(Record, frozen=True, kw_only=True):
    installed_at: float
    last_at: float
    failures: dict[str, str] = {}
    """The steps of the last sweep that failed, and why."""


class DeathSearch(Record, frozen=True, kw_only=True):
    busy_until: float = 0
    completed: bool = False
    """Some search has got to the end of EC2's list."""


class IncidentCursor(Record, frozen=True, kw_only=True):
    read_until: float = 0
    quiet_checked_at: float = 0


def sweeps(store: Store) -> Sweeps | None:
    row = store.get(KEY, "sweeps", Sweeps)
    return row.value if row else None


def save_sweeps(store: Store, value: Sweeps) -> None:
    store.put(Row(KEY, "sweeps", value), keep=True)


def death_search_row(store: Store) -> Row[DeathSearch]:
    return store.get_or(KEY, "deaths", DeathSearch, DeathSearch())


def impaired_row(store: Store) -> Row[Impaired]:
    return store.get_or(KEY, "impaired", Impaired, {})


def is_due(store: Store, step: str, every: float) -> bool:
    """Whether it is time for one of the sweep's slower steps. Of two sweeps that ask, one is told so."""
    row, now = store.get_or(KEY, step, float, 0.0), store.now()
    return now >= row.value + every and store.advance(row.revised(now), keep=True)


def rule_set_row(store: Store) -> Row[str]:
    """The hash of the rules that the open cases were last woken for."""
    return store.get_or(KEY, "rule-set", str, "")


def incident_cursor(store: Store) -> IncidentCursor:
    return store.get_or(KEY, "incidents", IncidentCursor, IncidentCursor()).value


def save_incident_cursor(store: Store, value: IncidentCursor) -> None:
    store.put(Row(KEY, "incidents", value), keep=True)


def fleet_label(store: Store, fleet: str | None) -> str:
    """The fleet's value for a metric dimension. Each value is billed, so a month has only so many."""
    row = store.get_or(KEY, f"fleets#{iso(store.now())[:7]}", list[str], [])
    if fleet is None or fleet in row.value:
        return fleet or "none"
    if len(row.value) < MOST_FLEETS and store.advance(row.revised([*row.value, fleet])):
        return fleet
    return "other"
