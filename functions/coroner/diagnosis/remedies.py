"""What a rule's remedy cannot know: which node it is about, and whether that still runs."""

import re

from msgspec.structs import replace

from coroner.cases.lives import Life
from coroner.model.causes import Action
from coroner.model.findings import Finding
from coroner.model.tags import HEAD_NODE, NODE_TYPE

_DRAIN = re.compile(r"Drain it first: `[^`]*`\. ")
_HEAD = "A head node cannot be replaced: reboot it, or stop and start it, which moves it to another host."


def with_first_aid(finding: Finding, life: Life) -> Finding:
    if life.died_at is not None or finding.action != Action.REPLACE_NODE:
        return finding
    if life.snapshot and life.snapshot.tags.get(NODE_TYPE) == HEAD_NODE:
        return replace(finding, remedy=f"{_HEAD} {finding.remedy}")
    if life.node and life.node.name:
        drain = f'scontrol update NodeName={life.node.name} State=DRAIN Reason="coroner: {finding.cause}"'
        return replace(finding, remedy=f"Drain it first: `{drain}`. {finding.remedy}")
    return finding


def without_drain(remedy: str) -> str:
    return _DRAIN.sub("", remedy, count=1)
