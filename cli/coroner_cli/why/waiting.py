"""What a job that has no nodes is waiting for: an outage of its cluster, or a pool that cannot launch."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from coroner.diagnosis.launches import began_at
from coroner.model.cases import Case, Summary
from coroner.model.causes import TROUBLED
from coroner.model.words import minute
from coroner.platforms.parallelcluster.cluster.changes import failovers_of, recovery_command
from coroner.platforms.parallelcluster.cluster.monitor import MONITOR
from coroner.platforms.parallelcluster.cluster.state import ClusterState
from coroner.storage.cases import cases_behind, troubles
from coroner.storage.monitors import fleet_states
from coroner_cli.why.cases import launch_failures
from coroner_cli.why.inquiry import RECENT, Inquiry

_STOPPED = ("STOPPED", "STOPPING", "STOP_REQUESTED")
_LATELY = 3600


class Hold(NamedTuple):
    """Something that keeps jobs from starting. With no `queues` it keeps all of them."""

    what: str
    queues: tuple[str, ...]
    frees: str
    case: Case | None = None
    """A case that shows why."""


def holds_in(inquiry: Inquiry, cluster: str | None, queue: str | None) -> list[Hold]:
    """What holds up the queue's jobs now, or any queue's if it is None."""
    states = [
        each for each in fleet_states(inquiry.context.store, MONITOR) if each.name == cluster and not each.deleted
    ]
    holds = [hold for state in states[-1:] for hold in _of_cluster(inquiry, state)]
    disabled = {name: at for state in states[-1:] for name, at in _retries(inquiry, state)}

    def goes_on(case: Summary) -> bool:
        # One that is final may still be why a compute resource is disabled.
        still = not case.final or (case.queue in disabled and case.at > inquiry.now - _LATELY)
        return still and case.cluster_name == cluster and case.outcome in TROUBLED

    cases: dict[str | None, Case] = {}
    for case in launch_failures(inquiry, inquiry.now - RECENT, goes_on):
        cases.setdefault(case.queue, case)
    holds += [_of_launch(case, disabled.pop(case.queue or "", None)) for case in cases.values()]
    holds += [
        Hold(f"Queue {name} has a compute resource disabled for lack of capacity.", (name,), _retry(at))
        for name, at in disabled.items()
    ]
    return [each for each in holds if queue is None or not each.queues or queue in each.queues]


def _of_cluster(inquiry: Inquiry, state: ClusterState) -> Iterator[Hold]:
    store = inquiry.context.store
    for outage in MONITOR.outages(state, lambda since, until: list(troubles(store, since, until))):
        what = MONITOR.words[outage.kind].headline.format(fleet=outage.fleet, cause=outage.cause)
        behind = next(cases_behind(store, [each for each in outage.members if each.cause == outage.cause][:1]), None)
        yield Hold(f"{what}, since {minute(outage.since)}. {outage.message}", outage.queues, outage.remedy, behind)
    if state.fleet_status in _STOPPED:
        yield Hold(f"The compute fleet of {state.name} is stopped.", (), f"Run `{recovery_command(state.name)}`.")


def _retries(inquiry: Inquiry, state: ClusterState) -> list[tuple[str, float]]:
    grace = inquiry.settings.waits.log_lag
    return [(queue, at) for queue, at in failovers_of(state) if at + grace > inquiry.now]


def _of_launch(case: Case, retry_at: float | None) -> Hold:
    verdict = case.verdict
    since = minute(began_at(verdict.case_id))
    what = f"Launches for {f'queue {case.queue}' if case.queue else 'it'} have failed since {since}: {verdict.message}"
    frees = _retry(retry_at) if retry_at else f"A launch that succeeds frees it; {verdict.case_id} has the remedy."
    return Hold(what, (case.queue,) if case.queue else (), frees, case)


def _retry(at: float) -> str:
    return f"The cluster tries again at {minute(at)}; another queue, or more instance types, may free it sooner."


def waiting_summary(holds: Sequence[Hold], since: float, queue: str | None) -> str:
    said = [f"It has waited since {minute(since)}" + (f", in queue {queue}." if queue else ", with no start logged.")]
    if queue is None:
        sure = holds and all(not each.queues for each in holds)
        said.append("The log does not give its queue" + (", so this may not apply." if holds and not sure else "."))
    said += [sentence for each in holds for sentence in (each.what, each.frees)]
    if not holds:
        said.append("Coroner knows of nothing that holds it up: `squeue --long` gives Slurm's reason.")
    return " ".join(said)
