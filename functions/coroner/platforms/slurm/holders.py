"""Which instances have had a node's name or a private address. Both are reused, and by several clusters."""

from coroner.model.facts import Fact, Lookup, only
from coroner.model.instance_facts import Addressed, faulted
from coroner.model.subjects import Subject
from coroner.platforms.slurm.facts import (
    Allocation,
    Binding,
    JobEnded,
    JobFact,
    JobFailed,
    JobLostNode,
    JobStarted,
    JobSurvived,
    NodeMessage,
    SlurmSubject,
)
from coroner.platforms.slurm.nodes import SAME_LOOP
from coroner.text.hosts import expand

LAST_HOLDERS = 20
"""Enough to reach the holder that is meant, past those of other clusters."""


def bindings_of(
    name: str,
    lookup: Lookup,
    *,
    group: str | None = None,
    since: float | None = None,
    until: float | None = None,
    last: int | None = None,
) -> list[Binding]:
    """The name's bindings, oldest first. `last` counts those of every cluster, before `group` picks one's."""
    facts = lookup(SlurmSubject.BINDINGS.of(name), since=since, until=until, last=last)
    return [binding for binding in only(Binding, facts) if group in (None, binding.group)]


def holders_of(address: str, lookup: Lookup, *, until: float | None = None, last: int | None = None) -> list[str]:
    """The ids of the instances that have had the address, oldest first."""
    return [fact.instance_id for fact in only(Addressed, lookup(Subject.ADDRESS.of(address), until=until, last=last))]


def instances_touched_by(fact: Fact, lookup: Lookup, late: bool) -> set[str]:
    """The instances whose cases a fact about a node's name, or about a job, may change."""
    if not (late or isinstance(fact, NodeMessage | JobLostNode | JobFailed | JobStarted)):
        return set()  # a binding and a line about its name are each written before the other is looked for
    match fact:
        case NodeMessage(instance_id=str(instance_id)):
            return {instance_id}
        case NodeMessage(name=str(name), address=str(address)):
            same = [each for each in _bindings(fact.group, name, fact.at, lookup) if each.address in (address, None)]
            if same:
                return {same[-1].instance_id}
            return set(holders_of(address, lookup, until=fact.at, last=LAST_HOLDERS)[-1:])
        case NodeMessage(name=str(name)) | JobLostNode(name=name) | Allocation(name=name):
            holders = _bindings(fact.group, name, fact.at, lookup) or faulted(name, lookup, fact.at + SAME_LOOP)
            return {each.instance_id for each in holders[-1:]}
        case Binding(name=name):  # until it came, the name's last holder was taken for this one
            return {each.instance_id for each in _bindings(fact.group, name, fact.at, lookup)[-2:]}
        case JobEnded() | JobSurvived():
            names = _nodes_of(fact, lookup)
            return {each.instance_id for name in names for each in _bindings(fact.group, name, fact.at, lookup)[-1:]}
        case JobStarted():  # its failure may have overtaken it
            later = only(JobFailed, lookup(SlurmSubject.JOB.of(fact.job_id), since=fact.at, first=LAST_HOLDERS))
            return instances_touched_by(later[0], lookup, late) if later else set()
        case JobFailed():  # a few of each name, since clusters share them
            names = _nodes_of(fact, lookup)
            return {each.instance_id for name in names for each in faulted(name, lookup, fact.at + SAME_LOOP)[-3:]}
    return set()


def _nodes_of(fact: JobFact, lookup: Lookup) -> list[str]:
    """Those that the job was last given."""
    facts = lookup(SlurmSubject.JOB.of(fact.job_id), until=fact.at, last=LAST_HOLDERS)
    starts = [each for each in only(JobStarted, facts) if each.group == fact.group]
    return list(expand(starts[-1].hosts)) if starts else []


def _bindings(group: str, name: str, until: float, lookup: Lookup) -> list[Binding]:
    return bindings_of(name, lookup, group=group, until=until, last=LAST_HOLDERS)
