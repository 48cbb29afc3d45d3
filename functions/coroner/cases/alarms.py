"""When a running node was said to be sick, and when well again."""

from coroner.cases.lives import Life
from coroner.cases.suspicion import bad_signs
from coroner.model.settings import Waits


def alarmed_at(life: Life) -> float | None:
    """When a status check or a log line last said something new against it."""
    signs = {signal.sign: signal.at for signal in reversed(bad_signs(life))}
    faults = {complaint.rule: complaint.at for complaint in reversed(life.complaints)}
    return max([*signs.values(), *faults.values(), *([life.impairment.at] if life.impairment else [])], default=None)


def steady_at(life: Life, waits: Waits) -> float | None:
    """When its status checks will have passed for long enough, so that one that flaps is told once."""
    passing = life.statuses and not life.impairment and life.died_at is None
    return life.statuses[-1].at + waits.steady if passing else None
