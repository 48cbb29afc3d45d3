"""A Kubernetes node's life, in the core's words."""

from collections.abc import Iterator, Sequence
from functools import partial
from math import inf

from coroner.model.access import Access
from coroner.model.facts import Fact, only
from coroner.model.instance_facts import Shutdown
from coroner.model.lifecycle import Ended, Intent, Joined, LifeEvent, LifeFacts, NodeReport, NotJoined, Question
from coroner.model.statements import Checked, Statement, checked_events, names_in, next_join_check
from coroner.platforms.eks import joins
from coroner.platforms.eks.names import AUTO_MODE_POOL, NODE_CLAIM, NODE_GROUP, NODE_POOL, cluster_in, is_karpenters
from coroner.platforms.eks.statements import CLAIM, CLUSTER, KUBERNETES, NODE, REFUSED, EksSubject, NamedStatement

_LAST_LINES = 10
_CLOCK_SLACK = 60
_RETRIES_WITHIN = 600  # and the line is delivered
_PASSING = 120  # an access entry that is made with its nodes may lag so long
_CALLED_OFF_BY = 3600
_ADVICE = {
    "life-not-joined": "On EKS its role needs an access entry of type EC2_LINUX (`aws eks list-access-entries`), and "
    "the cluster's security group must admit TCP 443 from it. The kubelet does not write to the console: with the "
    "authenticator's log on, a refusal is named."
}


def lifecycle(life: LifeFacts) -> NodeReport | None:
    tags, said = life.tags, KUBERNETES.said(life)
    cluster = cluster_in(tags)
    if life.snapshot and not (cluster or NODE_POOL in tags):
        return None  # a host that only calls a cluster
    checks = only(Checked, life.facts)
    if not (life.snapshot or said or checks):
        return None
    names = names_in(said)
    dns_name = life.snapshot.dns_name if life.snapshot else None
    name = names.get(NODE) or (life.instance_id if AUTO_MODE_POOL in tags else dns_name)
    if life.snapshot is None or (life.died_at is not None and (NODE_POOL in tags or AUTO_MODE_POOL in tags)):
        said += _by_name(life, {name, names.get(CLAIM) or tags.get(NODE_CLAIM)})
    said = [each for each in said if cluster is None or dict(each.names).get(CLUSTER, cluster) == cluster]

    events = [*joins.by_tag(life), *_standing(said, life), *_unregistered(said, life)]
    if joins.tag_tells(life) or not is_karpenters(tags):
        events += checked_events(life)
    has_joined = any(isinstance(each, Joined) for each in events)
    # Its pods can use its role too, so a node that has joined is not the one refused.
    refusals = [] if has_joined else _refusals(said, life)
    return NodeReport(
        events=[*events, *KUBERNETES.events(refusals[:1])],
        name=name,
        tags={"eks:cluster-name": names[CLUSTER]} if CLUSTER in names and not cluster else {},
        question=None if has_joined else _question(life, refusals),
        first_aid=(lambda cause: f"kubectl drain {name} --ignore-daemonsets") if name else None,
        advice=_ADVICE,
        join_unheard=bool(life.snapshot) and not (has_joined or joins.tag_tells(life)),
        in_doubt=bool(said),
    )


def _by_name(life: LifeFacts, names: set[str | None]) -> Iterator[Statement]:
    """Names pass to other instances, so only the lines of this life count."""
    since = life.launched_at or min(each.at for each in life.facts)
    until = None if life.died_at is None else life.died_at + _CLOCK_SLACK
    for name in sorted(filter(None, names)):
        found = life.lookup(EksSubject.NAMED.of(name), since=since, until=until, last=_LAST_LINES)
        yield from (each.statement for each in only(NamedStatement, found))


def _standing(said: Sequence[Statement], life: LifeFacts) -> list[LifeEvent]:
    """Karpenter may call a disruption off, so only its last counts, and only once EC2 was asked to end the node."""

    def ends(each: Statement) -> bool:
        return any(isinstance(event, Ended) for event in KUBERNETES.meanings.get(each.kind, ()))

    carried_out = life.snapshot is None or (
        life.died_at and life.shutdown not in (Shutdown.FROM_INSIDE, Shutdown.BY_EC2)
    )
    last = sorted(filter(ends, said), key=lambda each: each.at)[-1:] if carried_out else []
    events = KUBERNETES.events([*(each for each in said if not ends(each) and each.kind != REFUSED), *last])
    # An old one may have waited for its pods, so it gives the words, but vouches for nothing.
    fresh_from = (life.died_at or 0) - _CALLED_OFF_BY
    return [
        each
        for each in events
        if each.at >= fresh_from or not (isinstance(each, Ended) and each.intent == Intent.SCALE_DOWN)
    ]


def _unregistered(said: Sequence[Statement], life: LifeFacts) -> list[LifeEvent]:
    """For a node whose launch was logged, and nothing more until its end at Karpenter's timeout."""
    if life.died_at and {each.kind for each in said} == {"launched"} and joins.ended_at_timeout(life):
        return [NotJoined(at=life.died_at, evidence=(said[0].evidence,))]
    return []


def _refusals(said: Sequence[Statement], life: LifeFacts) -> list[Statement]:
    """Those that go on: a kubelet that is refused tries again and again. A saved excerpt may hold only one."""
    if not (refusals := [each for each in said if each.kind == REFUSED]):
        return []
    first, last = refusals[0].at, refusals[-1].at
    is_brief = last - first < _PASSING and CLUSTER in names_in(refusals)
    seen_at = max([life.died_at or -inf, *(each.at for each in only(Checked, life.facts) if each.joined is None)])
    return [] if is_brief or seen_at > last + _RETRIES_WITHIN else refusals


def _question(life: LifeFacts, refusals: Sequence[Statement]) -> Question | None:
    if joins.tag_tells(life):
        return Question(partial(next_join_check, life), joins.ask_for_tags)
    if refusals and life.died_at is None:
        return Question(lambda waits: refusals[-1].at + _RETRIES_WITHIN + 1, _note_the_time)
    if NODE_GROUP in life.tags and cluster_in(life.tags):
        return Question(partial(joins.next_group_check, life), joins.ask_groups)
    return None


def _note_the_time(lives: Sequence[LifeFacts], access: Access) -> Iterator[Fact]:
    return (Checked(at=access.now(), instance_id=life.instance_id) for life in lives)
