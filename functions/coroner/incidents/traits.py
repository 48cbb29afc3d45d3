"""What the failed nodes have in common, and the healthy ones lack."""

from collections import Counter
from collections.abc import Mapping, Sequence

from coroner.model.events import Instance
from coroner.model.incidents import Trait

VERSIONS = {"image": "image", "launch_template_version": "launch-template-version"}
SHARED = 0.9
_NAMES = {
    **VERSIONS,
    "type": "type",
    "zone": "zone",
    "subnet": "subnet",
    "queue": "queue",
}
_PLACES = {"image": "on", "type": "of type", "zone": "in", "subnet": "in", "queue": "in queue"}
_LACKING = 0.5


def traits_of(instance: Instance) -> tuple[str, ...]:
    """Each as `field=value`."""
    return tuple(f"{field}={value}" for field in _NAMES if (value := getattr(instance, field)))


def versions_of(instance: Instance) -> tuple[str, ...]:
    """Those of its traits that say what it was launched from."""
    return tuple(each for each in traits_of(instance) if each.partition("=")[0] in VERSIONS)


def in_common(failed: Sequence[Instance], healthy: Sequence[Instance]) -> list[Trait]:
    """The traits of the failed nodes, most distinctive first. With no healthy nodes, whatever the failed share."""
    return distinctive(Counter(trait for each in failed for trait in traits_of(each)), healthy)


def distinctive(failed: Mapping[str, int], healthy: Sequence[Instance]) -> list[Trait]:
    """As `in_common`, given how many of the failed nodes have each of `traits_of`."""
    scored = []
    for field, name in _NAMES.items():
        bad = Counter({each.partition("=")[2]: n for each, n in failed.items() if each.startswith(f"{field}=")})
        good = Counter(filter(None, (getattr(each, field) for each in healthy)))
        if bad.total() < 2:
            continue
        value, count = bad.most_common(1)[0]
        if count < SHARED * bad.total():
            continue
        share = good[value] / good.total() if good else 0
        other = next((each for each, _ in good.most_common(2) if each != value), None)
        if share <= _LACKING:
            trait = Trait(
                name=name,
                value=value,
                failed=count,
                total=count + good[value],
                other_value=other,
                other_failed=bad[other] if other else None,
                other_total=bad[other] + good[other] if other else None,
            )
            scored.append((other is None, share, trait))
    return [trait for *_, trait in sorted(scored, key=lambda each: each[:2])]


def contrast(trait: Trait) -> str:
    """The trait as a sentence: "412 of 412 nodes on ami-0abc failed; none of 90 on ami-0def did"."""
    place = _PLACES.get(trait.name, f"on {trait.name.replace('-', ' ')}")
    sentence = f"{trait.failed:,} of {trait.total:,} nodes {place} {trait.value} failed"
    if trait.other_total is None:
        return sentence
    others = f"{trait.other_failed:,}" if trait.other_failed else "none"
    return f"{sentence}; {others} of {trait.other_total:,} {place} {trait.other_value} did"
