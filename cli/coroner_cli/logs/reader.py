"""Reads many streams on a few threads, and merges them by time."""

import heapq
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from multiprocessing.pool import AsyncResult, ThreadPool

from coroner.model.base import DAY
from coroner.model.sequences import batched
from coroner.ports import Denied
from coroner_cli.aws_errors import FAILURES
from coroner_cli.logs.cloudwatch import STREAMS_PER_QUERY, CloudWatch, LogEvent, LogStream, Query, is_throttle
from coroner_cli.logs.consoles import Consoles
from coroner_cli.logs.cursors import Cursor
from coroner_cli.logs.failures import ReadErrors
from coroner_cli.logs.lines import CONSOLE, LineFilter, MergedLine, time_of
from coroner_cli.logs.nodes import LogNode, Period, parse_stream
from coroner_cli.logs.spool import Extent, Spool

Streams = Mapping[str, Sequence[LogStream]]
"""By instance id."""
IsNew = Callable[[LogEvent], bool]
OnFailure = Callable[[Cursor, Exception], list[Cursor]]
"""Gives the cursors to go on with."""

_MOST_SPLITS = 100  # finding one bad stream among a hundred takes seven
_DISORDER = DAY  # a stream's first event need not be its earliest


def merged(sources: Iterable[Iterable[MergedLine]]) -> Iterator[MergedLine]:
    return heapq.merge(*sources, key=time_of)


@dataclass
class Reader:
    cloudwatch: CloudWatch
    consoles: Consoles
    line_filter: LineFilter
    spool: Spool
    pool: ThreadPool
    failures: ReadErrors
    nodes: dict[str, LogNode] = field(default_factory=dict)
    """The lines of any other instance are dropped."""
    _splits: int = 0

    def everything(self, streams: Streams, is_new: IsNew) -> Iterator[MergedLine]:
        """All the lines of the instances in `streams`."""
        cursors = [Cursor(query) for query in self._queries(streams, backwards=False)]
        shipped = [self.read(cursor, is_new, self._split) for cursor in cursors]
        return merged([*self.read_consoles([self.nodes[each] for each in streams]), *shipped])

    def last(self, count: int, streams: Streams, is_new: IsNew) -> Iterator[MergedLine]:
        """The last lines of each instance. Its streams are read backwards, and no further than need be."""

        def shipped(query: Query) -> dict[str, Extent]:
            found = self._last_of(count, Cursor(query), is_new)
            return {instance_id: self.spool.write(lines) for instance_id, lines in found.items()}

        extents = defaultdict(list)
        for found in self.pool.imap(shipped, self._queries(streams, backwards=True)):
            for instance_id, extent in found.items():
                extents[instance_id].append(extent)

        def last_of(instance_id: str) -> Extent:
            sources = [self._console_lines(self.nodes[instance_id]), *map(self.spool.read, extents[instance_id])]
            return self.spool.write(list(deque(merged(sources), count)))

        return merged(map(self.spool.read, self.pool.imap(last_of, streams)))

    def read(self, cursor: Cursor, is_new: IsNew, on_failure: OnFailure) -> Iterator[MergedLine]:
        """The cursor's lines. Reading starts at once, and stays one page ahead of what is consumed."""

        def step() -> Extent:
            return self.spool.write(self._lines(cursor.read(self.cloudwatch), is_new))

        def pages(pending: "AsyncResult[Extent] | None") -> Iterator[MergedLine]:
            while pending:
                try:
                    extent = pending.get()
                except FAILURES as error:
                    yield from merged([self.read(each, is_new, on_failure) for each in on_failure(cursor, error)])
                    return
                pending = None if cursor.done else self.pool.apply_async(step)
                yield from self.spool.read(extent)

        return pages(self.pool.apply_async(step))

    def read_consoles(self, nodes: Iterable[LogNode]) -> list[Iterator[MergedLine]]:
        unread = filter(self.consoles.has_more, nodes)
        extents = self.pool.imap(lambda node: self.spool.write(self._console_lines(node)), list(unread))
        return [self.spool.read(extent) for extent in extents]

    def _queries(self, streams: Streams, *, backwards: bool) -> Iterator[Query]:
        by_group = defaultdict(list)
        for instance_id, its_streams in streams.items():
            window = self.nodes[instance_id].window.within(self.line_filter.window)
            for stream in its_streams:
                if self.line_filter.filters.wants_log(parse_stream(stream.name).log):
                    by_group[stream.group].append((window.within(Period(stream.began_at - _DISORDER)), stream.name))
        for group, entries in by_group.items():
            entries = [(window, name) for window, name in entries if window.since <= window.until]
            for batch in batched(entries, STREAMS_PER_QUERY):
                windows, names = zip(*batch, strict=True)
                window = Period(min(each.since for each in windows), max(each.until for each in windows))
                yield Query(group, window, streams=names, backwards=backwards)

    def _last_of(self, count: int, cursor: Cursor, is_new: IsNew) -> dict[str, list[MergedLine]]:
        found: dict[str, list[MergedLine]] = defaultdict(list)
        while not cursor.done:
            try:
                page = self._lines(cursor.read(self.cloudwatch), is_new)
            except FAILURES as error:
                rests = [self._last_of(count, half, is_new) for half in self._split(cursor, error)]
                parts = [*rests, found]
                ids = {each for part in parts for each in part}
                return {each: list(merged([part.get(each, []) for part in parts]))[-count:] for each in ids}
            earlier = defaultdict(list)
            for line in page:
                earlier[line.instance_id].append(line)
            for instance_id, lines in earlier.items():
                found[instance_id] = (lines + found[instance_id])[-count:]
            short = [name for name in cursor.query.streams if len(found[parse_stream(name).instance_id or ""]) < count]
            if not short:
                break
            if len(short) < len(cursor.query.streams) and not cursor.done:
                cursor = cursor.narrowed(short)  # or a talkative node would be read to the start of a quiet one
        return found

    def _lines(self, events: Sequence[LogEvent], is_new: IsNew) -> list[MergedLine]:
        by_stream = defaultdict(list)
        for event in events:
            by_stream[event.stream].append(event)
        lines = []
        for stream, received in by_stream.items():
            _, instance_id, log = parse_stream(stream)
            node = self.nodes.get(instance_id or "")
            if node and self.line_filter.filters.wants_log(log):
                lines += self.line_filter.lines(node, log, [(each.at, each.text) for each in received if is_new(each)])
        return sorted(lines, key=time_of)

    def _console_lines(self, node: LogNode) -> list[MergedLine]:
        if self.line_filter.filters.wants_log(CONSOLE):
            with self.failures.noting(f"{node.title} {CONSOLE}"):
                return self.line_filter.lines(node, CONSOLE, self.consoles.entries(node))
        return []

    def _split(self, cursor: Cursor, error: Exception) -> list[Cursor]:
        """The cursor's halves, if worth trying: one bad stream fails a query for a hundred, until it is alone."""
        streams = cursor.query.streams
        if len(streams) > 1 and self._splits < _MOST_SPLITS and not (isinstance(error, Denied) or is_throttle(error)):
            self._splits += 1
            return cursor.halves()
        parsed = map(parse_stream, streams)
        self.failures.add((f"{self.nodes[each.instance_id or ''].title} {each.log}" for each in parsed), error)
        return []
