"""Kernel lines about hardware in a node's shipped syslog. The rules judge them."""

import re
from collections.abc import Iterator

from coroner.model.facts import Fact
from coroner.model.gpus import GPU_TERM, gpu_line
from coroner.model.identifiers import INSTANCE_ID
from coroner.model.instance_facts import GpuNamed, HardwareLine
from coroner.platforms.parallelcluster.names import parse_node, parse_stream
from coroner.platforms.slurm.lines import LineFormat, SplitLine
from coroner.platforms.slurm.parser import Parser

_TERMS = (
    *(GPU_TERM, "Xid (", "fallen off the bus", "NVSwitch fatal", "NEURON_HW_ERR"),
    *("[Hardware Error]", "Machine check events", "SError Int", "CMCI storm", " (Fatal)"),
    *("Memory failure:", "hardware memory", " UE ", " CE memory"),
)
_HOST = re.compile(r"(?:\w{3} +\d+ [\d:]{8}|\d{4}-\S+) ([\w-]+)\S* ")
# The head node's daemons quote other nodes' faults, as a drain's reason or in a console, and syslog may copy them.
_DAEMON_LOGS = ("clustermgtd", "clusterstatusmgtd", "slurm_resume", "slurm_suspend", "slurmctld", "slurmdbd")
_QUOTE = re.compile(r" (?:slurmctld|slurmdbd)(?:\[\d+\])?: |Console output for node ")


def _hardware_line(line: SplitLine, _: re.Match[str]) -> Iterator[Fact]:
    if not any(term in line.message for term in _TERMS):
        return
    is_quoted = parse_stream(line.stream).log.startswith(_DAEMON_LOGS) or _QUOTE.search(line.message)
    if not is_quoted and (instance := INSTANCE_ID.search(line.stream)):
        host = _HOST.match(line.message)
        name = host[1] if host and parse_node(host[1]) else None
        if gpu := gpu_line(line.message):
            yield GpuNamed(at=line.at, instance_id=instance[0], gpu=gpu)
        else:
            yield HardwareLine(at=line.at, instance_id=instance[0], group=line.group, evidence=line.evidence, name=name)


PARSERS = (Parser(LineFormat.OTHER, "", "", _hardware_line, _TERMS),)
