"""ParallelCluster's and slurmctld's log lines, 3.5 to 3.16. A new kind of line is one `Parser` in these files."""

from coroner.model.facts import Fact
from coroner.model.logs import LogLine
from coroner.platforms.parallelcluster.parsers import cluster_status, launches, nodes, reports, syslog
from coroner.platforms.slurm import slurmctld
from coroner.platforms.slurm.lines import LineFormat, split
from coroner.platforms.slurm.parser import Parser, Parsers, filter_terms

PARSERS: tuple[Parser, ...] = (
    *cluster_status.PARSERS,
    *launches.PARSERS,
    *nodes.PARSERS,
    *reports.PARSERS,
    *slurmctld.PARSERS,
    *syslog.PARSERS,
)
FILTER_TERMS = filter_terms(PARSERS)

_QUOTED_CONSOLES = ("compute_console_output", "compute_console_output.log")
"""The head node's stream of other nodes' consoles, minutes old and perhaps of an earlier life of the name."""
_BY_FORMAT = {each: Parsers([parser for parser in PARSERS if parser.format is each]) for each in LineFormat}


def parse(line: LogLine) -> list[Fact]:
    """The facts in one line, whose text they quote as it is. Most lines have none."""
    if line.stream.endswith(_QUOTED_CONSOLES):
        return []
    parts = split(line)
    return _BY_FORMAT[parts.format].read(parts)
