"""Reads the logs that a node shipped, for when its console is empty or the error has scrolled out."""

from collections.abc import Sequence

import msgspec

from coroner.diagnosis.choose import pick_root
from coroner.diagnosis.reading import read_log
from coroner.logscan.catalogue import Catalogue
from coroner.logscan.progress import last_news
from coroner.model.baselines import Baseline
from coroner.model.findings import Reading, renumbered
from coroner.model.instance_facts import Read
from coroner.model.logs import LogLine
from coroner.model.platform import LogSource

_SHIPPED_WITHIN = 60


def with_streams(
    read: Read,
    lines: Sequence[LogLine],
    source: LogSource,
    catalogue: Catalogue,
    baseline: Baseline | None,
    *,
    explain: bool = False,
) -> Read:
    """The read, with what one node's redacted lines show and when its bootstrap last wrote any news."""
    streams: dict[str, list[LogLine]] = {}
    for line in lines:
        if line.stream.endswith(source.node_streams):
            streams.setdefault(line.stream, []).append(line)
    if not streams:
        return read
    readings = {
        stream: _read(stream, its_lines, catalogue, baseline, explain) for stream, its_lines in sorted(streams.items())
    }
    finding = pick_root([reading.finding for reading in readings.values() if reading.finding], catalogue)
    showing = [each for each in readings.values() if finding and each.finding and each.finding.rule == finding.rule]
    # Syslog does not count: it chatters through any hang. Of a tie the first by name wins.
    news = [_last_news(streams[stream]) for stream in readings if stream.endswith(source.bootstrap_streams)]
    newest = max(news, key=_written_at, default=None)
    last = readings[newest.stream] if newest else Reading()
    reading = Reading(
        finding=finding,
        rule_set=catalogue.hash,
        sighted=tuple(each for reading in readings.values() for each in reading.sighted),
        passed=bool(showing) and all(reading.passed for reading in showing),
        gave_up=any(reading.gave_up for reading in showing),
        lines=sum(reading.lines for reading in readings.values()),
        step=last.step,
        output=last.output,
        suspicious=last.suspicious,
        departure=last.departure,
        baseline=last.baseline,
    )
    return msgspec.structs.replace(read, reading=reading, updated=_written_at(newest) if newest else None)


def _last_news(lines: Sequence[LogLine]) -> LogLine:
    """With no news at all, it has waited at least since the first line that is still at hand."""
    news = last_news([(n, line.text.replace("\n", " ").encode(errors="replace")) for n, line in enumerate(lines)])
    return lines[news[0] if news else 0]


def _written_at(line: LogLine) -> float:
    return max(line.at, (line.arrived or 0) - _SHIPPED_WITHIN)


def _read(
    stream: str, lines: Sequence[LogLine], catalogue: Catalogue, baseline: Baseline | None, explain: bool
) -> Reading:
    texts = [line.text.rstrip("\n") for line in lines]
    numbers = [
        None if line.number is None else line.number + offset
        for line, text in zip(lines, texts, strict=True)
        for offset in range(text.count("\n") + 1)
    ]

    reading = read_log("\n".join(texts) + "\n", catalogue, origin=stream, baseline=baseline, explain=explain)
    if (finding := reading.finding) and reading.success and not (reading.gave_up or finding.unrecoverable):
        # A tool's own log ends with its run, where a console would show the work that followed.
        finished = (reading.success.line or 0) > max((each.line or 0 for each in finding.evidence), default=0)
        reading = msgspec.structs.replace(reading, passed=reading.passed or finished)
    return renumbered(reading, numbers)
