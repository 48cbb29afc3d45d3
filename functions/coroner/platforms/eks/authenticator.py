"""The authenticator's refusals. Only the line before one, from the same client, names the instance."""

import re
from collections.abc import Iterable, Iterator

from coroner.model.base import epoch
from coroner.model.facts import Fact
from coroner.model.findings import Evidence
from coroner.model.identifiers import INSTANCE_ID
from coroner.model.logs import LogLine
from coroner.platforms.eks.names import cluster_logging_to
from coroner.platforms.eks.statements import CLUSTER, KUBERNETES, REFUSED

_DENIED, _ANSWERED = 'msg="access denied"', 'msg="STS response"'
_GRANTED = 'msg="access granted"'
TERMS = ("access denied", "STS response")
SIGN = _ANSWERED
_ARN = re.compile(r"arn:[\w+=,.@:/-]+")
_FIELD = re.compile(r'\b(\w+)=(?:"([^"]*)"|(\S+))')


def pair(line: LogLine, before: Iterable[LogLine]) -> Iterator[Fact]:
    """A grant is too common to subscribe to, so only a saved log has one."""
    if _DENIED in line.text and "not mapped" in line.text:
        kind = REFUSED
    elif _GRANTED in line.text and 'username="system:node:' in line.text:
        kind = "registered"
    else:
        return
    decided = _fields(line)
    answers = (_fields(each) for each in before if each.stream == line.stream and _ANSWERED in each.text)
    answer = next((each for each in answers if each.get("client") == decided.get("client")), {})
    role = decided.get("arn", "").rpartition("/")[2]
    if INSTANCE_ID.fullmatch(session := answer.get("session", "")) and f"/{role}/" in f"{answer.get('arn')}/":
        evidence = Evidence(origin=line.stream, line=line.number, text=line.text)
        arn = _ARN.fullmatch(decided.get("arn", ""))  # it goes into a command
        names = {CLUSTER: cluster_logging_to(line.group)}
        yield KUBERNETES.says(line.at or _time(decided), session, kind, evidence, arn[0] if arn else None, names)


def _fields(line: LogLine) -> dict[str, str]:
    return {key: quoted or bare for key, quoted, bare in _FIELD.findall(line.text)}


def _time(fields: dict[str, str]) -> float:
    try:
        return epoch(fields.get("time", ""))
    except ValueError:
        return 0
