"""Karpenter's log, 2024 on: bare, or inside the record of the agent that shipped it."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from coroner.model.base import epoch_of
from coroner.model.envelope import MISSHAPEN
from coroner.model.facts import Fact
from coroner.model.findings import Evidence
from coroner.model.identifiers import HOST_NAME, INSTANCE_ID
from coroner.model.logs import LogLine
from coroner.platforms.eks.names import cluster_logging_to
from coroner.platforms.eks.statements import CLAIM, CLUSTER, KUBERNETES, NODE, NamedStatement

TERMS = ("nodeclaim", "disrupting", "messageKind", "unhealthy node")
SIGN = r'"message\\?": ?\\?"(?:\w+ nodeclaim|disrupting node|initiating delete from|deleting \w+ node|terminating due)'
_ANY_TERM = re.compile("|".join(TERMS))
_KINDS = {
    "launched nodeclaim": ("launched", None),
    "registered nodeclaim": ("registered", None),
    "deleting expired nodeclaim": ("replaced", "it had reached its expireAfter"),
    "deleting unhealthy node": ("repaired", None),
    "terminating due to registration ttl": ("timed-out", None),
}
_INTERRUPTIONS = {
    "spotinterrupt": "spot",
    "capacityreservation": "reservation",
    "scheduledchange": "maintenance",
    "eventstatus": "maintenance",
    "instancestatus": "status-check",
    "systemstatus": "status-check",
}
_DISRUPTIONS = {
    "empt": ("consolidated", "it was empty"),
    "underutili": ("consolidated", "it was underutilized"),
    "consolidat": ("consolidated", "it was underutilized"),
    "drift": ("replaced", "it had drifted from its node pool or class"),
    "expir": ("replaced", "it had reached its expireAfter"),
}
_LISTED = re.compile(r"([\w.-]+)/[\w.-]+/(?:on-demand|spot|reserved)")  # in 2024: name/type/capacity


def parse(line: LogLine) -> list[Fact]:
    if not (line.text.startswith("{") and _ANY_TERM.search(line.text)):
        return []
    try:
        outer = msgspec.json.decode(line.text)
        if "karpenter" not in str(outer.get("kubernetes", "karpenter")):  # its image, namespace or pod
            return []
        text = outer["log"].rstrip() if "log" in outer else line.text
        return list(_facts(msgspec.json.decode(text), Evidence(origin=line.stream, line=line.number, text=text), line))
    except MISSHAPEN:  # any pod may write these words
        return []


def _facts(record: Mapping[str, Any], evidence: Evidence, line: LogLine) -> Iterator[Fact]:
    if (meant := _meaning(record)) is None:
        return
    at, cluster = epoch_of(record.get("time") or line.at), cluster_logging_to(line.group)
    listed: list[Mapping[str, Any]] = [{"Node": name} for name in _LISTED.findall(record["message"])]
    for each in record.get("disrupted-nodes") or listed or [record]:
        names = {NODE: _name(each.get("Node")), CLAIM: _name(each.get("NodeClaim")), CLUSTER: cluster}
        found = INSTANCE_ID.search(f"{each.get('provider-id', '')} {names[NODE]}")
        statement = KUBERNETES.says(at, found[0] if found else "", meant[0], evidence, meant[1], names)
        if found:
            yield statement
        elif name := names[NODE] or names[CLAIM]:
            yield NamedStatement(at=at, name=name, statement=statement)


def _meaning(record: Mapping[str, Any]) -> tuple[str, str | None] | None:
    message = record["message"]
    if message.startswith("disrupting node"):
        reason = (record.get("reason") or record.get("command", "")).partition("/")[0].lower()
        return next((each for word, each in _DISRUPTIONS.items() if word in reason), ("replaced", None))
    if message == "initiating delete from interruption message":
        kind = record.get("messageKind", "").replace("_", "").lower()
        return next(((each, None) for word, each in _INTERRUPTIONS.items() if kind.startswith(word)), None)
    if message == "terminating due to timeout" and record.get("reason") == "registration_timeout":
        return "timed-out", None
    return _KINDS.get(message)


def _name(reference: Any) -> str | None:
    name = reference.get("name") if isinstance(reference, dict) else reference
    return name if isinstance(name, str) and HOST_NAME.fullmatch(name) else None
