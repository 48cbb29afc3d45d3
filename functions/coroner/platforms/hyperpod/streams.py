"""The streams of a HyperPod cluster's log group: lifecycle scripts, the health agent and deep health checks."""

import re
from collections.abc import Iterator

import msgspec

from coroner.model.envelope import MISSHAPEN
from coroner.model.facts import Fact
from coroner.model.findings import Evidence
from coroner.model.identifiers import INSTANCE_ID
from coroner.model.instance_facts import HardwareLine
from coroner.model.logs import LogLine, StreamName
from coroner.platforms.hyperpod.nodes import AGENT, HYPERPOD, SCRIPTS, names_of
from coroner.platforms.hyperpod.reports import fault

_DETECTION, _FAULTY = "HealthMonitoringAgentDetectionEvent", "FaultyInstance"
_STEPS = {
    "[SageMaker] Downloading lifecycle scripts": "started",
    "[SageMaker] The lifecycle scripts succeeded": "succeeded",
    "[SageMaker] The lifecycle scripts failed": "scripts-failed",
}
TERMS = (*_STEPS, _DETECTION, _FAULTY)
_STREAM = re.compile(rf"({SCRIPTS}|{AGENT})/[\w-]+/({INSTANCE_ID.pattern})")
_KERNEL_LINE = re.compile(r'message: "(.+)"', re.DOTALL)


def stream_name(stream: str) -> StreamName:
    found = _STREAM.fullmatch(stream)
    return StreamName(None, found[2], found[1]) if found else StreamName(None, None, stream)


def parse(line: LogLine) -> Iterator[Fact]:
    _, instance_id, log = stream_name(line.stream)
    evidence, names = (
        Evidence(origin=line.stream, line=line.number, text=line.text.strip()),
        names_of(line.group, line.stream),
    )
    if instance_id and log == SCRIPTS:
        for words, kind in _STEPS.items():
            if words in line.text:
                yield HYPERPOD.says(line.at, instance_id, kind, evidence, names=names)
    elif instance_id and _DETECTION in line.text and (text := _kernel_line(line.text)):
        # The rules tell a fault from what an application provoked.
        evidence = msgspec.structs.replace(evidence, text=text[:1000])
        yield HardwareLine(at=line.at, instance_id=instance_id, group=line.group, evidence=evidence)
    elif f"Encountered {_FAULTY}" in line.text and (found := INSTANCE_ID.search(f"{line.stream} {line.text}")):
        yield fault(line.at, found[0], evidence, names)


def _kernel_line(text: str) -> str | None:
    try:
        record = {key.strip(": "): value for key, value in msgspec.json.decode(text).items()}
        message = record["details"]["message"]
        return str(found[1] if (found := _KERNEL_LINE.search(message)) else message)
    except MISSHAPEN:
        return None
