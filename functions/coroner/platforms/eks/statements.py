"""What Karpenter and the authenticator say of a node."""

from math import inf

from coroner.model.facts import Fact, Id, Lookup, only
from coroner.model.identifiers import INSTANCE_ID, address_in
from coroner.model.instance_facts import Addressed
from coroner.model.lifecycle import Ended, Intent, Joined, LifeEvent, NotJoined, Unhealthy, on_purpose
from coroner.model.statements import Speaker, Statement
from coroner.model.subjects import Subject, SubjectKind

NODE, CLAIM, CLUSTER = "node", "claim", "cluster"
"""The keys of a statement's names."""
REFUSED = "refused"


def _replaced(rule: str) -> tuple[LifeEvent, ...]:
    return Unhealthy(rule=rule), Ended(intent=Intent.REPLACED, rule=rule)


KUBERNETES = Speaker(
    "eks",
    {
        "launched": (LifeEvent(text="Launched by Karpenter"),),
        "registered": (Joined(text="Registered with the cluster"),),
        "consolidated": on_purpose("karpenter-consolidated"),
        "replaced": on_purpose("karpenter-replaced"),
        "spot": (Ended(intent=Intent.INTERRUPTED, rule="life-spot-reclaimed"),),
        "reservation": (Ended(intent=Intent.INTERRUPTED, rule="life-reservation-ended"),),
        "maintenance": (Ended(intent=Intent.MAINTENANCE, rule="life-maintenance"),),
        "status-check": _replaced("karpenter-status-check"),
        "repaired": _replaced("karpenter-repaired"),
        "timed-out": (NotJoined(), Ended(intent=Intent.REPLACED, rule="life-not-joined")),
        REFUSED: (Unhealthy(rule="eks-identity-refused", counts_after_death=inf), NotJoined()),
    },
)


class EksSubject(SubjectKind):
    NAMED = "kubernetes"  # a node's name, or its claim's


class NamedStatement(Fact, frozen=True, kw_only=True, tag="named-statement"):
    """A line of Karpenter's that gives no instance id. Its statement has an empty one."""

    name: Id
    statement: Statement

    def subjects(self) -> tuple[str, ...]:
        return (EksSubject.NAMED.of(self.name),)

    def is_urgent(self) -> bool:
        return self.statement.is_urgent()


def instances_touched(fact: Fact, lookup: Lookup, late: bool) -> set[str]:
    """Such a line comes before the death that it explains, unless it is late."""
    if not (late and isinstance(fact, NamedStatement)):
        return set()
    if address := address_in(fact.name):
        return {
            each.instance_id for each in only(Addressed, lookup(Subject.ADDRESS.of(address), until=fact.at, last=3))
        }
    return set(INSTANCE_ID.findall(fact.name))
