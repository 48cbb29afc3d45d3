"""Finds how far a job's times are off, when they name no zone, from what the scheduler logged of the same job."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from coroner.model.jobs import Attempt

ZONE_STEP = 900
MOST_OFFSET = 26 * 3600  # between the zones that are furthest apart
_SAME_MOMENT = 90
_SAME_START = 5  # a start is often put off until the nodes are up, by as much as a zone's step


class LoggedTimes(NamedTuple):
    submitted: Sequence[float] = ()
    started: Sequence[float] = ()
    ended: Sequence[float] = ()


def offset_of(attempt: Attempt, logged: LoggedTimes) -> int | None:
    """The seconds to add to the attempt's times. None if the log has none of them, or fits two offsets as well."""
    votes: Counter[int] = Counter()
    for own, others, slack in (
        (attempt.submitted, logged.submitted, _SAME_MOMENT),
        (attempt.started, logged.started, _SAME_START),
        (attempt.ended, logged.ended, _SAME_MOMENT),
    ):
        gaps = [at - own for at in others] if own else []
        nearest = ((gap, round(gap / ZONE_STEP) * ZONE_STEP) for gap in gaps)
        votes.update({offset for gap, offset in nearest if abs(gap - offset) <= slack and abs(offset) <= MOST_OFFSET})
    best = [offset for offset, count in votes.items() if count == max(votes.values())]
    return best[0] if len(best) == 1 else None


def shifted(attempt: Attempt, offset: int) -> Attempt:
    """The attempt with its times put right."""
    times = {name: getattr(attempt, name) for name in ("submitted", "eligible", "started", "ended")}
    return replace(attempt, zone_guessed=False, **{name: at + offset for name, at in times.items() if at})
