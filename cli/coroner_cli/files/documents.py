"""Reads the JSON that platforms' `describe` commands print, and saved events."""

import json
import re
import time
from collections.abc import Iterable, Iterator

from coroner.model.facts import Fact
from coroner.model.registry import Malformed
from coroner.platforms import registry

LONGEST = 32_000_000
"""Characters. A longer document is read as text."""
_OPENS = re.compile(r"^[ \t]*(?:\[\s*)?(?=\{)", re.MULTILINE)
_KEYS = re.compile(
    r'"(?:detail-type|Activities|jobs|computeEnvironments|tasks|containerInstances|nodegroup|ClusterArn|NodeDetails|'
    r'ClusterNodeSummaries)" ?:'
)
_WORK = re.compile(r'"(?:jobArn|jobQueue|taskArn)" ?:')
_REASON = re.compile(r'"(?:reason|statusReason|stoppedReason)" ?: ?"(?:[^"\\]++|\\.)*+"?')


def is_document(head: str) -> bool:
    return bool(_OPENS.search(head[:2000]) and _KEYS.search(head[:2000]))


def lists_work(head: str) -> bool:
    """Whether it is of jobs or tasks, whose commands and environments are no log."""
    return bool(_WORK.search(head))


def reasons_of(blocks: Iterable[str]) -> Iterator[str]:
    """The blocks with only their reasons, each on its own line still."""
    for block in blocks:
        yield "\n".join(" ".join(_REASON.findall(line)) for line in block.split("\n"))


def facts_in(text: str) -> list[Fact]:
    """Those of each object that begins a line, so prompts may stand between. One cut short ends the reading."""
    facts, end, decoder, now = list[Fact](), 0, json.JSONDecoder(strict=False), time.time()
    while start := _OPENS.search(text, end):
        try:
            document, end = decoder.raw_decode(text, start.end())
            facts += registry().parse_document(document, now)
        except Malformed:
            continue
        except (ValueError, RecursionError):
            break
    return facts
