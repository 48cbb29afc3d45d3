"""What an incident's cases add up to. Each sum can be undone, so a revision replaces its case's share."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import TypeVar

from msgspec.structs import replace

from coroner.incidents.traits import VERSIONS, traits_of
from coroner.model.base import epoch
from coroner.model.cases import Summary, key_for
from coroner.model.totals import Member, Share, Totals

K = TypeVar("K")

SAMPLE = 10
VARIANTS = 3
"""So many of the commonest fingerprints lead the sample."""
_MOST_KEYS = 4000  # past this a new name counts each time that it comes, so that the totals fit in a row
_MOST_VARIANTS = 1000
_MOST_MINUTES = 180
_KEYS_A_MINUTE = 10  # as many nodes as page, whatever else failed


def member_of(summary: Summary, installed_at: float = 0, *, paged: bool = False) -> Member:
    instance = summary.instance
    share = Share(
        final=summary.final,
        at=summary.at,
        entered=summary.entered,
        updated=summary.updated,
        nodes=max(1, summary.node_count),
        jobs=summary.job_count,
        alarming=summary.at >= installed_at and not summary.provisional,
        paged=paged,
        node_keys=summary.node_keys,
        job_keys=summary.job_keys,
        variant=key_for(summary.fingerprint or ""),
        launched_at=epoch(instance.launch_time) if instance and instance.launch_time else None,
        queue=summary.queue,
        lifetime=instance.lifetime_seconds if instance else None,
        traits=traits_of(instance) if instance else (),
    )
    return Member(case_id=summary.case_id, subject=summary.subject, revision=summary.revision, share=share)


def totals_of(summaries: Iterable[Summary]) -> Totals:
    """The totals of distinct cases."""
    return updated(Totals(), [], map(member_of, summaries))


def distinct_nodes(totals: Totals) -> int:
    return totals.nodes - repeats_in(totals.node_keys)


def distinct_jobs(totals: Totals) -> int:
    return totals.jobs - repeats_in(totals.job_keys)


def repeats_in(counts: Mapping[int, int]) -> int:
    return sum(counts.values()) - len(counts)


def updated(totals: Totals, old: Iterable[Member], new: Iterable[Member]) -> Totals:
    """The totals without the old members' shares, and with the new ones'."""
    before, new = {each.case_id: each.share for each in old}, list(new)
    added = [each.share for each in new if each.share]
    signed = [*((-1, share) for share in before.values() if share), *((1, share) for share in added)]
    moved = ((each.went_to, was.nodes) for each in new if each.went_to and (was := before.get(each.case_id)))
    variants = _plus(totals.variants, ((each.variant, n) for n, each in signed), _MOST_VARIANTS)
    launches = [
        (trait, share.launched_at)
        for share in added
        for trait in share.traits
        if share.launched_at and trait.partition("=")[0] in VERSIONS
    ]
    totals = replace(
        totals,
        cases=totals.cases + sum(sign for sign, _ in signed),
        nodes=totals.nodes + sum(sign * share.nodes for sign, share in signed),
        jobs=totals.jobs + sum(sign * share.jobs for sign, share in signed),
        node_keys=_plus(totals.node_keys, ((key, n) for n, each in signed for key in each.node_keys), _MOST_KEYS),
        job_keys=_plus(totals.job_keys, ((key, n) for n, each in signed for key in each.job_keys), _MOST_KEYS),
        variants=variants,
        ongoing=totals.ongoing + sum(sign for sign, share in signed if not share.final),
        alarming_final=totals.alarming_final + sum(sign for sign, share in signed if share.alarming and share.final),
        paged_nodes=totals.paged_nodes + sum(sign * share.nodes for sign, share in signed if share.paged),
        went_to=_plus(totals.went_to, moved),
        queues=_plus(totals.queues, ((each.queue, n) for n, each in signed if each.queue)),
        lifetimes=_plus(totals.lifetimes, ((_rounded_up(each.lifetime), n) for n, each in signed if each.lifetime)),
        traits=_plus(totals.traits, ((trait, n) for n, each in signed for trait in each.traits)),
        first_launches=dict(sorted([*totals.first_launches.items(), *launches], key=lambda each: -each[1])),
        first_seen=min([*(share.at for share in added), *([totals.first_seen] if totals.cases else [])], default=0),
        last_seen=max([totals.last_seen, *(share.at for share in added)]),
        joined_at=max([totals.joined_at, *(share.entered for share in added)]),
        active_at=max([totals.active_at, *(share.updated for share in added)]),
        sample=sample_of([*(each for each in totals.sample if each.case_id not in before), *new], variants),
    )
    return _with_alarms(totals, [(sign, share) for sign, share in signed if share.alarming and not share.paged])


def _with_alarms(totals: Totals, signed: Sequence[tuple[int, Share]]) -> Totals:
    nodes = _plus(totals.alarming_nodes, ((int(each.at // 60), n * each.nodes) for n, each in signed))
    changes: dict[int, list[tuple[int, int]]] = {minute: [] for minute in sorted(nodes)[-_MOST_MINUTES:]}
    for sign, share in signed:
        changes.get(int(share.at // 60), []).extend((key, sign) for key in share.node_keys)
    return replace(
        totals,
        alarming_nodes={minute: nodes[minute] for minute in changes},
        alarming_keys={
            minute: _plus(totals.alarming_keys.get(minute, {}), keys, _KEYS_A_MINUTE)
            for minute, keys in changes.items()
        },
    )


def sample_of(members: Iterable[Member], variants: Mapping[int, int]) -> tuple[Member, ...]:
    """The few that best stand for the rest: one of each common variant, and final, dated and early ones first."""
    shares = {each.case_id: (share, each) for each in members if (share := each.share)}
    ranked = sorted(shares.values(), key=lambda pair: (not pair[0].final, pair[0].at <= 0, pair[0].at, pair[1].case_id))
    firsts: dict[int, str] = {}
    for share, each in ranked:
        firsts.setdefault(share.variant, each.case_id)
    leading = [firsts[each] for each in sorted(firsts, key=lambda each: -variants.get(each, 0))[:VARIANTS]]
    chosen = islice(dict.fromkeys([*leading, *(each.case_id for _, each in ranked)]), SAMPLE)
    return tuple(
        replace(each, share=replace(share, node_keys=(), job_keys=()))
        for share, each in map(shares.__getitem__, chosen)
    )


def _plus(counts: Mapping[K, int], changes: Iterable[tuple[K, int]], most: int | None = None) -> dict[K, int]:
    """The counts that are left above zero, and of those only the `most` that came first."""
    total = Counter(counts)
    for key, change in changes:
        total[key] = max(0, total[key] + change)
    return dict(islice((+total).items(), most))


def _rounded_up(seconds: int) -> int:
    """The seconds, raised by at most 3%, so that there are few values to count."""
    step = 1 << max(0, seconds.bit_length() - 6)
    return -(-seconds // step) * step
