"""Makes one read for a life: fetches the text, redacts it, diagnoses it, keeps it, and files the fact."""

from collections.abc import Sequence
from itertools import islice

from msgspec.structs import replace

from coroner.cases.lives import Life
from coroner.cases.reads import last_console, last_survived, stream_prefix
from coroner.cases.suspicion import scaled_down
from coroner.diagnosis.reading import read_log, read_since
from coroner.diagnosis.streams import with_streams
from coroner.model.base import digest
from coroner.model.deployment import CONSOLES_FOLDER
from coroner.model.instance_facts import Read, Refusal, Source
from coroner.model.logs import LogLine
from coroner.ports import Console, Denied, PortError, Unavailable, Unsupported
from coroner.workflows.context import Context

_SHIPPED_WINDOW = 3600


def capture(context: Context, life: Life, source: Source, *, last_try: bool) -> bool:
    """False if the call failed and left no fact, so that it may be tried again at once."""
    now = context.now()
    read = Read(at=now, instance_id=life.instance_id, life_at=life.moment(now), source=source)
    try:
        fetched = _fetch(context, life, source)
    except Unsupported:
        read = replace(read, refusal=Refusal.UNSUPPORTED)
    except PortError as error:
        if isinstance(error, Unavailable) and not last_try:
            return False
        context.ports.telemetry.warn("A read failed", instance_id=life.instance_id, error=str(error))
        read = replace(read, refusal=Refusal.DENIED if isinstance(error, Denied) else Refusal.FAILED)
    else:
        if isinstance(fetched, Console):
            read = _console(context, life, read, fetched)
        else:
            read = _shipped(context, read, fetched)
    context.facts.file([read])
    _time_the_console(context, life, read)
    return True


def _fetch(context: Context, life: Life, source: Source) -> Console | list[LogLine]:
    if source != Source.STREAMS:
        return context.ports.ec2.console(life.instance_id, latest=source == Source.LATEST)
    since = max((life.started_at or 0) - 60, (life.died_at or context.now()) - _SHIPPED_WINDOW)
    prefix = stream_prefix(life)
    return context.ports.node_logs.tail(life.node.group, prefix, since) if life.node and prefix else []


def _console(context: Context, life: Life, read: Read, console: Console) -> Read:
    text = context.redact(console.text)
    if not text.strip():
        return read
    if line := last_survived(life):
        reading = read_since(text, line, context.catalogue, origin="console")
    else:
        reading = read_log(text, context.catalogue, origin="console")
    key = None
    if reading.finding or not scaled_down(life):
        # Named by its content, so that a stale or empty read can never replace a better one.
        key = f"{CONSOLES_FOLDER}/{life.instance_id}/{digest(text)}.log"
        if all(earlier.key != key for earlier in life.reads):
            context.ports.objects.put(key, text)
    return replace(read, updated=console.updated, reading=reading, key=key)


def _shipped(context: Context, read: Read, lines: Sequence[LogLine]) -> Read:
    # Redacted as one text: a secret that one line assigns, a later one may use.
    redacted = iter(context.redact("".join(f"{line.text}\n" for line in lines)).split("\n"))
    lines = [replace(line, text="\n".join(islice(redacted, line.text.count("\n") + 1))) for line in lines]
    return with_streams(read, lines, context.catalogue)


def _time_the_console(context: Context, life: Life, read: Read) -> None:
    if read.source == Source.POSTED and life.died_at and read.updated and not last_console(life):
        delay = read.updated - life.ended_at
        if delay >= 0:
            context.ports.telemetry.count("ConsoleDelay", delay)
