"""The one way to collect a console, for the stack and for commands."""

from collections.abc import Callable

from msgspec.structs import replace

from coroner.cases.lives import Life
from coroner.cases.reads import last_survived
from coroner.diagnosis.hidden import stored_read
from coroner.diagnosis.reading import read_log, read_since
from coroner.logscan.catalogue import Catalogue
from coroner.model.base import digest
from coroner.model.baselines import Baseline
from coroner.model.deployment import CONSOLES_FOLDER
from coroner.model.gpus import gpus_in
from coroner.model.instance_facts import Read, Refusal, Source
from coroner.ports import Ec2, Unsupported
from coroner.text.redact import Redactor, Texts


def collect_console(
    ec2: Ec2,
    read: Read,
    life: Life | None,
    redactor: Redactor,
    catalogue: Catalogue,
    baseline: Callable[[], Baseline | None],
) -> tuple[Read, Texts]:
    """The read with what it showed or why it was refused, and the redacted text. Other errors of EC2's are raised."""
    try:
        console = ec2.console(read.instance_id, latest=read.source == Source.LATEST)
    except Unsupported:
        return replace(read, refusal=Refusal.UNSUPPORTED), Texts()
    texts = redactor.both(console.text)
    if not (text := texts.judged).strip():
        return read, Texts()
    if life and (line := last_survived(life)):
        reading = read_since(text, line, catalogue, origin="console", baseline=baseline())
    else:
        reading = read_log(text, catalogue, origin="console", baseline=baseline())
    # Named by its content, so that a stale or empty read can never replace a better one.
    key = f"{CONSOLES_FOLDER}/{read.instance_id}/{digest(text)}.log"
    read = replace(read, updated=console.updated, reading=replace(reading, gpus=gpus_in(text)), key=key)
    return stored_read(read, texts, redactor, catalogue, life), texts
