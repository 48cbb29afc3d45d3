"""Reads the JSON that platforms' `describe` commands print, and saved events."""

import json
import re
import time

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


def is_document(head: str) -> bool:
    return bool(_OPENS.search(head[:2000]) and _KEYS.search(head[:2000]))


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
