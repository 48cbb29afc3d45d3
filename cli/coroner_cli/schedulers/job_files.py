"""Reads files of job records, and warns of what was wrong with them."""

from collections.abc import Callable, Iterator
from pathlib import Path

from coroner.jobs.records.formats import read_jobs
from coroner.jobs.records.reading import Lines, ReadOptions, Unreadable
from coroner.model.jobs import Attempt
from coroner.text.blocks import lines_of
from coroner.text.pastes import tidied
from coroner_cli.errors import BadInput
from coroner_cli.files.streams import name_of
from coroner_cli.files.text import read_blocks
from coroner_cli.render.terminal import warn
from coroner_cli.schedulers.job_options import JobOptions


class JobReader:
    def __init__(self, options: JobOptions, shortcut: Callable[[Lines], Lines] | None = None) -> None:
        self._options, self._shortcut = options, shortcut
        self._warned: set[str] = set()

    def read(self, path: str | Path, name: str | None = None) -> Iterator[Attempt]:
        name = name or name_of(path)
        bad_rows = 0

        def bad_row(line: int, reason: str) -> None:
            nonlocal bad_rows
            bad_rows += 1
            message = f"{name}: line {line}: {reason}"
            if self._options.strict:
                raise BadInput(message)
            (self.warn_once if self._options.watch else warn)(message)

        reading = ReadOptions(
            bad_row=bad_row,
            note=lambda message: self.warn_once(f"{name}: {message}"),
            zone=self._options.timezone,
            zone_unknown=not self._options.zone_given,
            columns=self._options.columns,
            cputime_in_seconds=self._options.cputime_in_seconds,
            shortcut=self._shortcut,
        )
        try:
            attempts = read_jobs(lines_of(map(tidied, read_blocks(path))), reading)
            if first := next(attempts, None):
                yield first
                yield from attempts
            elif bad_rows:
                raise Unreadable("has no row that could be read as a job")
        except Unreadable as error:
            raise BadInput(f"{name}: {error}") from None

    def warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            warn(message)
