"""What slurmctld's log adds to a job's record: the zone of its times, and its cluster."""

from collections.abc import Sequence
from itertools import islice

from coroner.jobs.zones import MOST_OFFSET, LoggedTimes, offset_of, shifted
from coroner.model.base import DAY
from coroner.model.facts import Lookup, only
from coroner.model.identity import Clues
from coroner.model.jobs import Attempt
from coroner.platforms import registry
from coroner.platforms.slurm.facts import JobEnded, JobFact, JobFailed, JobLostNode, JobStarted, JobSubmitted
from coroner.platforms.slurm.jobs import facts_of_job
from coroner.text.hosts import expand

_MOST_ASKED = 20
_POWER_UP = 3600  # a job is logged when it is given its nodes, and starts when they are up
_SAME_OFFSET = 3 * DAY  # clocks change twice a year


class Zones:
    def __init__(self, lookups: Sequence[Lookup]) -> None:
        self._lookups = lookups
        self._offsets: dict[tuple[str, float], int | None] = {}

    def settled(self, attempt: Attempt, others: Sequence[Attempt]) -> Attempt:
        """The attempt with true times, if the log has it or one of the others near it. Else it is as it was."""
        if not attempt.zone_guessed:
            return attempt
        if (offset := self._offset(attempt)) is None:
            near = sorted(
                (each for each in others if each.zone_guessed and abs(_time(each) - _time(attempt)) < _SAME_OFFSET),
                key=lambda each: (self._offsets.get((each.id, _time(each))) is None, abs(_time(each) - _time(attempt))),
            )
            offset = next((each for each in map(self._offset, islice(near, _MOST_ASKED)) if each is not None), None)
        return attempt if offset is None else shifted(attempt, offset)

    def clusters_of(self, attempt: Attempt) -> set[str]:
        """Those in which a job of its id started on its nodes at about its time. None if one has no name."""
        starts = only(JobStarted, self._facts(attempt)) if attempt.started else []
        slack = MOST_OFFSET + _POWER_UP if attempt.zone_guessed else _POWER_UP
        fleets = {
            registry().identify(Clues(log_group=each.group)).fleet
            for each in starts
            if abs(each.at - (attempt.started or 0)) <= slack and not set(attempt.nodes).isdisjoint(expand(each.hosts))
        }
        return set() if None in fleets else set(filter(None, fleets))

    def _facts(self, attempt: Attempt) -> list[JobFact]:
        return [fact for lookup in self._lookups for fact in facts_of_job(attempt.id, lookup)]

    def _offset(self, attempt: Attempt) -> int | None:
        if (key := (attempt.id, _time(attempt))) not in self._offsets:
            self._offsets[key] = offset_of(attempt, self._logged(attempt))
        return self._offsets[key]

    def _logged(self, attempt: Attempt) -> LoggedTimes:
        facts = self._facts(attempt)
        # Another cluster's job of the same id ran on other nodes, or at no matching time.
        starts = only(JobStarted, facts)
        elsewhere = {each.group for each in starts if attempt.nodes}
        elsewhere -= {each.group for each in starts if not set(attempt.nodes).isdisjoint(expand(each.hosts))}
        facts = [fact for fact in facts if fact.group not in elsewhere]
        kinds = JobSubmitted, JobStarted, JobEnded | JobFailed | JobLostNode
        return LoggedTimes(*([fact.at for fact in facts if isinstance(fact, kind)] for kind in kinds))


def _time(attempt: Attempt) -> float:
    return attempt.ended or attempt.started or 0
