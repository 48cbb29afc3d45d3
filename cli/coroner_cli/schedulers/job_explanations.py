"""`--explain`: joins attempts with the cases in log files, or in the deployment."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from typing import NamedTuple

from msgspec.structs import replace

from coroner.jobs.blame import Losses, explain
from coroner.jobs.case_matches import CaseIndex, is_named_at_another_time, is_troubled, matches
from coroner.jobs.zones import MOST_OFFSET, shifted
from coroner.model.cases import Case
from coroner.model.facts import Lookup
from coroner.model.jobs import Attempt, Explanation
from coroner.model.sequences import batched
from coroner_cli.deployment import aws_errors
from coroner_cli.errors import BadInput
from coroner_cli.render.terminal import warn
from coroner_cli.schedulers.job_deployment import Deployed
from coroner_cli.schedulers.job_options import JobOptions
from coroner_cli.schedulers.job_zones import Zones

_NEIGHBOURS = 200  # attempts, among which one may show the zone of the rest


class _Source(NamedTuple):
    candidates: Callable[[Attempt], list[Case]]
    zones: Zones


class Explainer:
    def __init__(self, options: JobOptions, deployed: Deployed) -> None:
        self._options, self._deployed = options, deployed
        self.losses = Losses()

    def explained(self, attempts: Iterable[Attempt]) -> Iterator[Attempt]:
        """The attempts, explained. Each call reads verdicts afresh, since a watched job's nodes may have died."""
        source: _Source | None = None
        before: list[Attempt] = []
        for batch in batched(attempts, _NEIGHBOURS):
            neighbours, before = before + batch, batch
            for attempt in batch:
                if source is None and (is_troubled(attempt) or not self._options.watch):
                    source = self._from_logs() if self._options.logs else self._from_deployment()
                if source and is_troubled(attempt):
                    with nullcontext() if self._options.logs else aws_errors():
                        explanation = self._explanation(source.zones.settled(attempt, neighbours), source)
                    attempt = replace(attempt, explanation=explanation)
                    self.losses.add(attempt)
                yield attempt

    def _explanation(self, attempt: Attempt, source: _Source) -> Explanation | None:
        readings = (
            [shifted(attempt, each) for each in (0, -MOST_OFFSET, MOST_OFFSET)] if attempt.zone_guessed else [attempt]
        )
        found = {
            (case.verdict.case_id, case.cluster_name): case for each in readings for case in source.candidates(each)
        }
        cases = [case for case in found.values() if self._is_of_cluster(case)]
        if cases and not self._options.cluster and (clusters := source.zones.clusters_of(attempt)):
            cases = [case for case in cases if case.cluster_name in (None, *clusters)]
        if self._options.zone_given and not matches(attempt, cases) and is_named_at_another_time(attempt, cases):
            warn(f"a verdict names job {attempt.id}, but at another time: is --timezone the cluster's?")
        return explain(attempt, cases)

    def _is_of_cluster(self, case: Case) -> bool:
        return self._options.cluster is None or case.cluster_name in (None, self._options.cluster)

    def _from_logs(self) -> _Source:
        from coroner_cli.files.diagnoses import diagnose_paths
        from coroner_cli.options import catalogue_of, redactor_of

        lookups: list[Lookup] = []
        catalogue = catalogue_of(self._options.rules)
        diagnoses, refused = diagnose_paths(self._options.logs, catalogue, redactor_of(None), lookups=lookups)
        if refused:
            raise BadInput(f"--logs: {refused[0]} could not be read, so the jobs cannot be explained")
        for diagnosis in diagnoses:
            if diagnosis.case is None and diagnosis.verdict.cause != "none":
                warn(f"{diagnosis.path}: shows {diagnosis.verdict.cause}, but not when and on which node; not used")
        return _Source(CaseIndex(each.case for each in diagnoses if each.case).candidates, Zones(lookups))

    def _from_deployment(self) -> _Source:
        from coroner_cli.schedulers.stored_cases import StoredCases

        context = self._deployed.context
        return _Source(StoredCases(context).candidates, Zones([context.facts.lookup]))
