"""A launcher's cases as they stand: a pure function of its recent facts, the cases already stored, and the time.

A streak keeps the id of the case that it was first published as, though late lines move its start or change its cause.
"""

from collections.abc import Mapping, Sequence
from math import inf

import msgspec

from coroner.cases.launches import Streak, streaks_of
from coroner.diagnosis.launch_cases import LaunchJudge
from coroner.diagnosis.setup import Conclusion, Setup
from coroner.logscan.catalogue import Catalogue
from coroner.model.base import digest, epoch, iso
from coroner.model.cases import Case
from coroner.model.causes import Cause
from coroner.model.facts import Lookup, only
from coroner.model.instance_facts import SavedRead
from coroner.model.launches import LaunchFailure
from coroner.model.series import minute_of
from coroner.model.settings import Waits
from coroner.model.verdicts import verdict_of

_PREFIX = "launch-"
_KEPT_FACTS = 200  # a quiet launcher's window reaches far back, so that a replayed event still finds its place
_RECENT_FACTS = 10
_QUIET_PERIODS = 4  # that a window spans at the least


def first_id_at(at: float) -> str:
    """Case ids sort by when their cases began. This one sorts before all that began from `at` on."""
    return _PREFIX + iso(at).replace("-", "").replace(":", "")


def began_at(case_id: str) -> float:
    return epoch(case_id.split("-")[1])


def conclude_launches(
    subject: str,
    lookup: Lookup,
    setup: Setup,
    now: float,
    *,
    waiting: bool,
    stored: Mapping[str, Case],
    since: float | None,
    start: float,
) -> Conclusion:
    quiet, lag = setup.settings.waits.launch_quiet, setup.settings.waits.log_lag
    # A run takes up to a quiet period, so one that ends sooner after the first fact read may have been cut in two.
    horizon = -inf if since is None else since + quiet
    skipping = bool(start) and start > horizon
    facts = lookup(subject, since=start - lag if skipping else since)
    if skipping:
        horizon = start
    whole = all(fact.stands_alone() for fact in facts)
    if facts.cut and facts:
        horizon = max(horizon, min(facts[0].at + (lag if whole else quiet), facts[len(facts) // 2].at))
    outcomes = [outcome for outcome in setup.registry.launch_outcomes(facts) if outcome.at >= horizon]
    judge = LaunchJudge(subject, setup, only(SavedRead, facts), outcomes, lookup)
    conclusion = _revised(judge, stored, horizon, now if waiting else inf)
    if skipping or len(facts) >= _KEPT_FACTS:
        conclusion.needed_from = min(now - _QUIET_PERIODS * quiet, now if skipping else facts[-_KEPT_FACTS].at)
    if whole and len(facts) >= _RECENT_FACTS:
        unfinished = [case.at for case in conclusion.cases if not case.verdict.final]
        conclusion.settled = minute_of(min([now - lag, facts[-_RECENT_FACTS].at, *unfinished]))
    return conclusion


def _revised(judge: LaunchJudge, stored: Mapping[str, Case], horizon: float, now: float) -> Conclusion:
    """The cases, from every run that ended after `horizon`. Of what came before, only the stored cases know."""
    subject, outcomes, waits = judge.subject, judge.outcomes, judge.setup.settings.waits
    held_until = {id(each): each.at + each.hold.duration(waits) for each in outcomes if isinstance(each, LaunchFailure)}
    if not held_until and all(case.verdict.final for case in stored.values()):
        return Conclusion()
    held = [each for each in outcomes if held_until.get(id(each), -inf) > now]
    settled = min([now, *(each.at for each in held)])  # no case can be called over while a failure may yet join it
    looks = [held_until[id(each)] for each in held]

    sure = [each for each in outcomes if held_until.get(id(each), -inf) <= now]
    streaks = streaks_of(sure, judge.causes.cause, waits.launch_quiet)
    matches = _match(subject, streaks, stored, horizon, waits)
    cases, tags = [], {}
    for streak in streaks:
        old = matches.get(streak)
        case_id = old.verdict.case_id if old else _new_id(subject, streak)
        began = min(streak.first, began_at(case_id))
        final = streak.success is not None or settled >= streak.last + waits.launch_quiet
        if not final and streak.last + waits.launch_quiet > now:
            looks.append(streak.last + waits.launch_quiet)
        if old is None and now < inf and judge.made_good(streak, began):
            continue  # over before it was published
        if old and old.verdict.final and began < horizon and streak.last <= old.at:
            continue
        tags[case_id] = {failure.tags for failure in streak.failures}
        cases.append(judge.case(streak, case_id, began=began, final=final, earlier=old if began < horizon else None))

    matched = {case.verdict.case_id for case in matches.values()}
    for case_id, case in stored.items():
        if case_id not in matched and (settled == now or settled > case.at + waits.launch_quiet):
            cases.append(_closed(case) if began_at(case_id) < horizon else _withdrawn(case, judge.setup.catalogue))
    return Conclusion(cases, looks=looks, tags=tags)


def _new_id(subject: str, streak: Streak) -> str:
    return f"{first_id_at(streak.first)}-{_pool_mark(subject, streak)}-{digest(streak.cause)[:4]}"


def _pool_mark(subject: str, streak: Streak) -> str:
    return digest(subject, streak.pool.name)[:8]


def _match(
    subject: str, streaks: Sequence[Streak], stored: Mapping[str, Case], horizon: float, waits: Waits
) -> dict[Streak, Case]:
    """Pairs streaks with stored cases, by the surest likeness first."""
    marks = {streak: _pool_mark(subject, streak) for streak in streaks}
    requests = {streak: {each.id for failure in streak.failures for each in failure.requests} for streak in streaks}

    def overlaps(streak: Streak, case: Case, slack: float = 0) -> bool:
        began, ended = began_at(case.verdict.case_id), case.at
        if not case.verdict.final and began < horizon:  # failures that changed nothing have not moved its time
            ended = max(ended, horizon + waits.launch_quiet)
        return streak.first <= ended + slack and began - slack - 0.001 <= streak.last

    def same_cause(streak: Streak, case: Case) -> bool:
        verdict = case.verdict
        cause = verdict.previous_cause if verdict.cause == Cause.NONE else verdict.cause
        return marks[streak] in verdict.case_id and cause == streak.cause and overlaps(streak, case)

    def same_request(streak: Streak, case: Case) -> bool:
        return any(request.id and request.id in requests[streak] for request in case.requests)

    def same_launch(streak: Streak, case: Case) -> bool:
        recent = began_at(case.verdict.case_id) >= horizon
        return marks[streak] in case.verdict.case_id and recent and overlaps(streak, case, waits.log_lag)

    matches = {streak: stored[case_id] for streak in streaks if (case_id := _new_id(subject, streak)) in stored}
    taken = {case.verdict.case_id for case in matches.values()}
    free = [case for case_id, case in sorted(stored.items()) if case_id not in taken]
    for alike in (same_cause, same_request, same_launch):
        for streak in streaks:
            if streak not in matches and (case := next((each for each in free if alike(streak, each)), None)):
                matches[streak] = case
                free.remove(case)
    return matches


def _closed(case: Case) -> Case:
    return msgspec.structs.replace(case, verdict=msgspec.structs.replace(case.verdict, final=True))


def _withdrawn(case: Case, catalogue: Catalogue) -> Case:
    """Late lines have shown that its failures belong to another case, or were none."""
    if case.verdict.cause == Cause.NONE:
        return _closed(case)
    finding = catalogue.finding("launch-withdrawn", case.verdict.evidence)
    return msgspec.structs.replace(
        case, verdict=verdict_of(finding, case_id=case.verdict.case_id, rule_set=catalogue.hash)
    )
