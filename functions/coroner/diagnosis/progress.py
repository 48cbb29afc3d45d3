"""Whether a boot is still moving. Repeats, retries, spinners and the chatter of daemons are no news."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from coroner.diagnosis.expressions import Expression, message_of, text_of
from coroner.diagnosis.lines import Line
from coroner.diagnosis.steps import begins_step
from coroner.model.base import digest

_WAITING = Expression(
    r"(?i)\b(?:wait(?:ing)?|retry(?:ing)?|retries|attempt|trying|try again|sleep(?:ing)?|still|polling"
    r"|not (?:yet|ready|responding|reachable|available)|timed out|timeout|refused|unreachable)\b"
    r"|\+ (?:\(\(|'?\[|\w+=)"  # a loop's own counter and test
)
# What is printed whether or not the bootstrap gets anywhere.
_CHATTER = Expression(
    r"(?i)start job is running|/start running|blocked for more than|message repeated|callbacks suppressed"
    r"|\baudit[:\[]|\b(?:dhclient|chronyd|crond?|amazon-ssm-agent|SSM Agent)\b"
)
# The kernel has done its part after 100 seconds. What a program writes through the journal bears its name as well.
_LATE_KERNEL = re.compile(rb"\[ *\d{3,}\.\d{3,}\] (?!(?:[\w./@()-]+\[\d+\]|user-?data|cloud-init): )")
_BUILDING = b": still running..."  # pip repeats this each minute, and only if the build prints something
_TIMES = re.compile(
    rb"\d+:\d\d(?::\d\d)?[\d.,]*|\d{4}-\d\d-\d\d|\[\d+\]|[\d.]+ ?(?:ms|s|secs?|seconds?|min|minutes?)\b"
    rb"|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"  # each try of a request has a new id
)
_COUNTERS_AND_SPINNERS = b"0123456789 *.|/-\\"
_RECENT = 8
_MOVED_ON = 20  # lines, more than a tool adds to its own error


def progress_of(lines: Sequence[Line]) -> str | None:
    """A digest of the last news in a log. None if it has none, as when a long wait has filled the console."""
    shapes = b"\n".join([text for _, text in lines]).translate(None, _COUNTERS_AND_SPINNERS).split(b"\n")
    first_seen = dict(zip(reversed(shapes), reversed(range(len(lines))), strict=False))
    newest = next((n for n in sorted(first_seen.values(), reverse=True) if not _idle(lines[n][1])), None)
    if newest is None:
        return None
    # After the last new wording, a count that moves ("built 12 of 400") is still news.
    recent = islice((text for _, text in reversed(lines[newest:]) if not _idle(text)), _RECENT)
    counted = sorted({_timeless(text) for text in [lines[newest][1], *recent]})
    return digest(counted, sum(_BUILDING in text for _, text in lines[newest:]))


def news_in(lines: Sequence[Line], after: int = 0) -> Iterator[Line]:
    """The lines past that number which say something that no earlier one of them did."""
    seen: set[str] = set()
    for number, text in lines:
        if number > after and not _idle(text) and ((said := _timeless(text)) not in seen or _BUILDING in text):
            seen.add(said)
            yield number, text


def moved_on(lines: Sequence[Line], after: int, *, by_output: bool) -> bool:
    """Whether other work followed that line: a step that is no retry, or if `by_output` a good deal of news."""
    news = list(islice(news_in(lines, after), _MOVED_ON))
    if by_output and len(news) == _MOVED_ON:
        return True
    steps = {_timeless(text) for _, text in news if begins_step(text)}
    before = [text for number, text in lines if number <= after][-_MOVED_ON:] if steps else []
    return bool(steps - set(map(_timeless, before)))


def last_output(lines: Sequence[Line], step: Line | None) -> Line | None:
    """The last thing that the step printed."""
    for line in islice(reversed(lines), _RECENT * _RECENT):
        if line is step:
            break
        if not _chatter(line[1]) and message_of(line[1]):
            return line
    return None


def _idle(line: bytes) -> bool:
    return _chatter(line) or (_WAITING.matches(line) and _BUILDING not in line)


def _chatter(line: bytes) -> bool:
    return _LATE_KERNEL.match(line) is not None or _CHATTER.matches(line)


def _timeless(line: bytes) -> str:
    return text_of(_TIMES.sub(b"", message_of(line)).translate(None, b" *.|/-\\"))
