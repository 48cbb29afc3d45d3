"""What only AWS can add to a launch case: its quota's numbers, the zones of its types, and the tags of its pool."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice
from math import inf
from typing import Any, TypeVar

from msgspec.structs import replace

from coroner.diagnosis.launch_numbers import with_need, with_offerings, with_quotas
from coroner.model.access import Access
from coroner.model.base import DAY
from coroner.model.cases import Case
from coroner.model.causes import Cause
from coroner.model.identity import Clues
from coroner.model.launches import ShownTags
from coroner.model.quotas import Offering, Quota, quota_for
from coroner.model.registry import Registry
from coroner.model.sequences import distinct
from coroner.ports import Ports

T = TypeVar("T")

_MOST_TYPES = 3
_MOST_QUOTAS = 2
_MOST_KNOWN = 1000
_FEW_INSTANCES = 20
_HUNG = 2  # seconds


class LaunchDetails:
    """Each warm function remembers its answers, and its refusals. A call that fails costs only its detail."""

    def __init__(self, ports: Ports, registry: Registry, access: Access) -> None:
        self._ports, self._registry, self._access, self._settings = ports, registry, access, access.settings
        self._known: dict[object, tuple[float, Any]] = {}
        self._down_until = -inf

    def added(self, case: Case) -> Case:
        verdict, types = case.verdict, distinct(each for request in case.requests for each in request.types)
        if verdict.cause in (Cause.VCPU_QUOTA, Cause.SPOT_QUOTA):
            by_quota: dict[Quota, list[str]] = {}
            for each in types:
                if quota := quota_for(each, spot=verdict.cause == Cause.SPOT_QUOTA):
                    by_quota.setdefault(quota, []).append(each)
            quotas = [self._numbers(*each, case.nodes_wanted) for each in islice(by_quota.items(), _MOST_QUOTAS)]
            return replace(case, verdict=with_quotas(verdict, quotas))
        if verdict.cause == Cause.INSUFFICIENT_CAPACITY or verdict.error_code == "Unsupported":
            zones = {each: self._ask(DAY, self._ports.limits.zones, each) for each in types[:_MOST_TYPES]}
            offerings = [Offering(type=each, zones=tuple(its)) for each, its in zones.items() if its is not None]
            return replace(case, verdict=with_offerings(verdict, offerings))
        return case

    def _numbers(self, quota: Quota, types: Sequence[str], nodes: int) -> Quota:
        limits, fresh = self._ports.limits, self._settings.waits.first_read
        if (found := self._ask(fresh, limits.quota, quota.code)) is None:
            return quota
        used = self._ask(fresh, lambda _: limits.usage(found.metric), quota.code, "usage") if found.metric else None
        requested = self._ask(fresh, limits.requested, quota.code)
        sizes = [size for each in types[:_MOST_TYPES] if (size := self._ask(DAY, limits.vcpus, each))]
        quota = replace(
            quota,
            value=round(found.value),
            used=None if used is None else round(used),
            requested=None if requested is None else round(requested),
        )
        return with_need(quota, max(1, nodes) * max(sizes) if sizes else None, self._settings.region)

    def in_its_fleet(self, case: Case, shown: Iterable[ShownTags], stored: Case | None) -> Case:
        """The case under the names that its pool's instances have, which the report of a failed launch may lack."""
        for pool in sorted({each.pool for each in shown if each.pool}):
            if tags := self._given_by(pool):
                owner = self._registry.identify(Clues(tags={**dict(pool), **tags}))
                return replace(case, cluster_name=owner.fleet or case.cluster_name, queue=case.queue or owner.queue)
            if stored and stored.cluster_name and len(pool) == 1:  # they may have been known before
                return replace(case, cluster_name=stored.cluster_name, queue=case.queue or stored.queue)
        return case

    def _given_by(self, pool: tuple[tuple[str, str], ...]) -> Mapping[str, str] | None:
        def ask(_: object) -> Mapping[str, str] | None:
            return self._registry.pool_tags(dict(pool), self._access) or self._known.get(("pool", pool), (0, None))[1]

        return self._ask(self._settings.waits.slow_retry, ask, pool, "pool") if pool else None

    def is_watched(self, shown: ShownTags) -> bool:
        """Whether `watch` would take the launch's instances. What cannot be told is watched."""
        settings, tags = (
            self._settings,
            {**(self._given_by(shown.pool) or {}), **dict(shown.pool), **dict(shown.request)},
        )
        if settings.watches(tags):
            return True
        if shown.complete or not settings.may_watch(tags):
            return False
        if shown.pool and (siblings := self._ask(settings.waits.slow_retry, self._tags_of, shown.pool)):
            return any(settings.watches(each | tags) for each in siblings)
        # The fleet's other nodes lack the pool's own tags, so only a value of theirs that differs tells anything.
        others = self._ask(settings.waits.slow_retry, self._tags_of, shown.pool[:1]) if shown.pool[1:] else None
        return not others or any(settings.may_watch(each | tags) for each in others)

    def _tags_of(self, pool: tuple[tuple[str, str], ...]) -> list[dict[str, str]]:
        found = self._ports.ec2.in_states(["pending", "running", "stopped"], dict(pool))
        return [each.tags for each in islice(found, _FEW_INSTANCES)]

    def _ask(self, seconds: float, call: Callable[[Any], T], argument: object, name: str = "") -> T | None:
        """The call's answer, at most so many seconds old. If it fails, the last one stands, or None."""
        now, key = self._ports.runtime.now(), (name or call.__name__, argument)
        answer: T | None
        until, answer = self._known.get(key, (-inf, None))
        if now > until and now > self._down_until:
            try:
                answer = call(argument)
            except Exception as error:  # whatever it is, the verdict goes out
                self._ports.telemetry.warn("An optional read failed", error=repr(error))
                seconds = self._settings.waits.first_read
                if self._ports.runtime.now() > now + _HUNG:  # it hung, and the others would use up the function's time
                    self._down_until = now + self._settings.waits.suspect_retry
            self._known = {} if len(self._known) > _MOST_KNOWN else self._known
            self._known[key] = now + seconds, answer
        return answer
