"""Bounds the hosts that one input's lines name together, since a line of 80 characters can name thousands."""

from collections import deque
from collections.abc import Iterator

from msgspec.structs import replace

from coroner.model.facts import Fact
from coroner.model.logs import LogLine
from coroner.model.platform import LogSource
from coroner.model.words import counted
from coroner.text.hosts import MOST_HOSTS, SMALL_LIST, first_host, has_ranges, size_of, with_lists

_PAIRED_WITHIN = 200  # lines


class WideLines:
    """Puts the lines with long host lists aside, and reads as many as may be once all have come: the newest first.

    A host in a line that raises an alarm becomes a case, so those have an allowance of their own, and go first.
    """

    def __init__(self, *, alarms: int, others: int) -> None:
        self._totals = {True: alarms, False: others}
        self._left = dict(self._totals)
        self._held: list[tuple[bool, LogLine, LogSource]] = []
        self._refused: list[str] = []
        self._recent: deque[LogLine] = deque(maxlen=_PAIRED_WITHIN)

    def parse(self, line: LogLine, source: LogSource) -> list[Fact]:
        """The line's facts. None, if they wait for `held_facts`."""
        if source.pair:
            paired = list(source.pair(line, self._recent))
            self._recent.appendleft(line)
            if paired:
                return paired
        if not (has_ranges(line.text) and any(term in line.text for term in source.terms)):
            return list(source.parse(line))
        narrow = with_lists(line.text, lambda hosts: first_host(hosts) if size_of(hosts) > SMALL_LIST else hosts)
        facts = list(source.parse(replace(line, text=narrow)))
        if narrow == line.text or not facts:
            return facts
        self._held.append((any(fact.is_urgent() for fact in facts), line, source))
        return []

    def held_facts(self) -> Iterator[Fact]:
        """The facts of the lines that were put aside. In them, a list past a limit names no host."""
        self._held.sort(key=lambda each: (each[0], each[1].at))
        while self._held:
            is_alarm, line, source = self._held.pop()
            yield from source.parse(self._admitted(line, is_alarm))

    def refusals(self) -> list[str]:
        """One sentence on the lists that were refused, if any were."""
        if len(self._refused) <= 1:
            return list(self._refused)
        return [f"{self._refused[0]} (and {counted(len(self._refused) - 1, 'more host list')})"]

    def _admitted(self, line: LogLine, is_alarm: bool) -> LogLine:
        def admit(hosts: str) -> str:
            if (size := size_of(hosts)) <= SMALL_LIST:
                return hosts
            if size <= min(MOST_HOSTS, self._left[is_alarm]):
                self._left[is_alarm] -= size
                return hosts
            why = f"takes the lists together past {self._totals[is_alarm]:,}"
            why = f"names more than {MOST_HOSTS:,}" if size > MOST_HOSTS else why
            place = f"{line.stream}, line {line.number}" if line.number else line.stream
            self._refused.append(f"a host list in {place}: it {why} hosts")
            return f"{hosts.partition('[')[0]}[...]"

        return replace(line, text=with_lists(line.text, admit))
