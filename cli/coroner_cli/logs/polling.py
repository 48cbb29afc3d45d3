"""Finds what has been written since the last look. Lines arrive late and out of order, so looks overlap."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from coroner.aws.calls import code_of
from coroner.ports import Runtime, Unavailable
from coroner_cli.logs.cloudwatch import LogEvent, Query
from coroner_cli.logs.cursors import Cursor
from coroner_cli.logs.directory import Directory, prefix_of
from coroner_cli.logs.lines import MergedLine
from coroner_cli.logs.nodes import LATE, Period, parse_stream
from coroner_cli.logs.reader import Reader, Streams, merged
from coroner_cli.render.terminal import warn

_OVERLAP = 20  # the agent flushes every 5 seconds
_ASKED_ONE_BY_ONE = 6
"""For more nodes than this, one query reads their whole group."""
_PAGE = 4000


class PeriodicTask:
    """Work that is repeated as often as it can be without taking more than a tenth of the time."""

    def __init__(self, runtime: Runtime, at_most_every: float) -> None:
        self._now = runtime.now
        self._shortest = at_most_every
        self._began_at = self._now()
        self._due_at = self._began_at + at_most_every

    def begin_if_due(self, *, regardless: bool = False) -> bool:
        self._began_at = self._now()
        return regardless or self._began_at >= self._due_at

    def done(self) -> None:
        self._due_at = self._now() + max(self._shortest, 9 * (self._now() - self._began_at))


class Poller:
    def __init__(self, reader: Reader, directory: Directory, runtime: Runtime) -> None:
        self._reader = reader
        self._directory = directory
        self._now = runtime.now
        self._looked_at = runtime.now()
        self._settled_at = self._looked_at - LATE
        """No line older than this is still expected."""
        self._seen: dict[int, set[int]] = defaultdict(set)
        self._prefixes: dict[str | None, str] = {}
        self._deep_look = PeriodicTask(runtime, at_most_every=10)
        self._broken: set[Query] = set()
        self._outage = self._warned = False

    @property
    def all_queries_failed(self) -> bool:
        queries = self._queries()
        return bool(queries) and queries <= self._broken

    def learn(self, streams: Streams) -> None:
        for found in filter(None, streams.values()):
            self._learn(found[0].name)

    def is_new(self, event: LogEvent) -> bool:
        """Whether the event has not been seen. It is remembered for as long as a look can find it again."""
        if event.at < self._settled_at - 1:
            return True
        seen, mark = self._seen[int(event.at // 60)], hash(event.id)
        if mark in seen:
            return False
        seen.add(mark)
        self._learn(event.stream)
        return True

    def skip_the_past(self) -> None:
        """So that what --last leaves out does not turn up later."""
        for _ in self._read(self._settled_at):
            pass

    def look(self, *, deeply: bool = False) -> Iterator[MergedLine]:
        """The new lines. Most looks go back seconds. A deep one goes back as far as a line can be late."""
        deeply = self._deep_look.begin_if_due(regardless=deeply)
        began_at, self._outage = self._now(), False
        consoles = self._reader.read_consoles(self._reader.nodes.values()) if deeply else []
        yield from merged([*consoles, self._read(self._settled_at if deeply else self._looked_at - _OVERLAP)])
        self._reader.spool.clear()
        if deeply:
            self._deep_look.done()
        if self._outage:
            return
        self._looked_at, self._warned = began_at, False
        if deeply:
            self._settled_at = began_at - LATE
            for minute in [minute for minute in self._seen if minute < self._settled_at // 60 - 1]:
                del self._seen[minute]

    def _learn(self, stream: str) -> None:
        self._prefixes[parse_stream(stream).instance_id] = prefix_of(stream)

    def _read(self, since: float) -> Iterator[MergedLine]:
        window = self._reader.line_filter.window.within(Period(max(since, self._settled_at)))
        cursors = [Cursor(replace(query, window=window), _PAGE) for query in self._queries() - self._broken]
        return merged([self._reader.read(cursor, self.is_new, self._failed) for cursor in cursors])

    def _queries(self) -> set[Query]:
        """The queries to poll: by prefix or by group, so that streams are found as they appear."""
        if self._reader.line_filter.filters.only_consoles:
            return set()
        nodes = [node for node in self._reader.nodes.values() if node.may_write_after(self._settled_at)]
        few = len(nodes) <= _ASKED_ONE_BY_ONE and all(
            node.instance_id in self._prefixes and not node.other_prefixes for node in nodes
        )
        return {
            Query(group, Period(), prefix=self._prefixes[node.instance_id] if few else "")
            for node in nodes
            for group in self._directory.groups_of(node)
        }

    def _failed(self, cursor: Cursor, error: Exception) -> list[Cursor]:
        query = cursor.query
        if isinstance(error, Unavailable):
            if not self._warned:
                warn("CloudWatch Logs is not answering; still trying, and no line will be skipped")
            self._outage = self._warned = True
            return []
        self._broken.add(replace(query, window=Period()))
        if code_of(error) != "ResourceNotFoundException":  # the cluster has been deleted
            self._reader.failures.add([f"new lines of {query.prefix.rstrip('.') or query.group}"], error)
        return []
