"""slurmctld's lines, Slurm 22.05 on: which job holds which nodes, and which nodes came up or went silent."""

import re
from collections.abc import Iterable, Iterator

from coroner.model.causes import Fate
from coroner.model.facts import Fact
from coroner.model.identifiers import JOB_ID
from coroner.platforms.slurm.attempts import whole_of
from coroner.platforms.slurm.facts import (
    Allocation,
    Failing,
    JobEnded,
    JobFailed,
    JobLostNode,
    JobStarted,
    JobSubmitted,
    JobSurvived,
    MessageKind,
    NodeMessage,
    PartsCancelled,
    PartStarted,
)
from coroner.platforms.slurm.lines import LineFormat, SplitLine
from coroner.platforms.slurm.parser import Parser, Reader
from coroner.text.hosts import expand

_JOB = rf"JobId=(?P<job>{JOB_ID.pattern})(?:\(\d+\))?(?: SLUID=\S+)?"  # in 7_3(10), users know the job as 7_3
_HOSTS = r"(?P<hosts>[\w,.\[\]-]+)"
_NAME = r"(?P<name>[\w.-]+)"
_NUMBER = r"(?P<number>[1-9]\d{0,2})\b"
_SIGNAL = r"(?P<number>[1-9]\d?)\b"  # 126 is how Slurm prints that there is no status
_STARTED = rf"(?:\w+: ){{0,2}}Started {_JOB} in \S+ on {_HOSTS}"  # behind its function, and from 26.05 `HETJOB: `
_SIGNALLED = (
    rf"\d+ of (?:pending|running|suspended|configuring|requeuing) {_JOB} successful(?: 0x(?P<state>[0-9a-f]+)|$)"
)
_BASE_STATE, _RUNNING = 0xFF, 1


def _started(line: SplitLine, match: re.Match[str]) -> list[Fact]:
    at, group, job_id = line.at, line.group, match["job"]
    shares = [Allocation(at=at, group=group, job_id=job_id, name=name) for name in expand(match["hosts"])]
    return [JobStarted(at=at, group=group, job_id=job_id, hosts=match["hosts"]), *_part(line, match), *shares]


def _part(line: SplitLine, match: re.Match[str]) -> Iterator[Fact]:
    if (whole := whole_of(match["job"])) != match["job"]:
        yield PartStarted(at=line.at, group=line.group, job_id=whole, part_id=match["job"])


def _submitted(line: SplitLine, match: re.Match[str]) -> Iterator[Fact]:
    yield JobSubmitted(at=line.at, group=line.group, job_id=match["job"])


def _failed(how: Failing) -> Reader:
    def read(line: SplitLine, match: re.Match[str]) -> Iterator[Fact]:
        number = match.groupdict().get("number")
        yield JobFailed(
            at=line.at, group=line.group, job_id=match["job"], how=how, number=int(number) if number else None
        )

    return read


def _ended(line: SplitLine, match: re.Match[str]) -> Iterator[Fact]:
    yield JobEnded(at=line.at, group=line.group, job_id=match["job"])


def _completed(line: SplitLine, match: re.Match[str]) -> list[Fact]:
    return [*_ended(line, match), *_part(line, match)]  # its start may not have been logged


def _requeued(line: SplitLine, match: re.Match[str]) -> Iterator[Fact]:
    yield JobEnded(at=line.at, group=line.group, job_id=match["job"], requeued=True)


def _parts_cancelled(line: SplitLine, match: re.Match[str]) -> Iterator[Fact]:
    yield PartsCancelled(at=line.at, group=line.group, job_id=match["job"])


def _kill_requested(line: SplitLine, match: re.Match[str]) -> Iterator[Fact]:
    yield JobEnded(at=line.at, group=line.group, job_id=match["job"], requested=True)


def _survived(line: SplitLine, match: re.Match[str]) -> Iterator[Fact]:
    yield JobSurvived(at=line.at, group=line.group, job_id=match["job"])


def _signalled(line: SplitLine, match: re.Match[str]) -> Iterable[Fact]:
    """The job's end, or its survival. Its state tells which: even SIGKILL may be for its steps alone."""
    runs_on = match["state"] and int(match["state"], 16) & _BASE_STATE == _RUNNING
    return (_survived if runs_on else _ended)(line, match)


def _lost(fate: Fate) -> Reader:
    def read(line: SplitLine, match: re.Match[str]) -> Iterator[Fact]:
        job_id, name = match["job"], match["name"]
        yield JobLostNode(at=line.at, group=line.group, job_id=job_id, name=name, fate=fate, evidence=line.evidence)

    return read


def _reader(kind: MessageKind) -> Reader:
    def read(line: SplitLine, match: re.Match[str]) -> Iterator[Fact]:
        particulars, evidence = match.groupdict().get("particulars"), line.evidence
        for name in expand(match["hosts"]):
            yield NodeMessage(
                at=line.at, group=line.group, kind=kind, name=name, particulars=particulars, evidence=evidence
            )

    return read


def _slurm(start: str, rest: str, read: Reader, term: str) -> Parser:
    return Parser(LineFormat.SLURM, start, rest, read, (term,))


PARSERS = (
    _slurm("_slurm_rpc_submit_batch_job: ", rf"{_JOB} InitPrio=", _submitted, " InitPrio="),
    _slurm("sched: ", rf"_slurm_rpc_allocate_\w+:? {_JOB} NodeList=\(null\)", _submitted, " NodeList="),
    _slurm("sched: ", rf"(?:Allocate|_slurm_rpc_allocate_\w+:?) {_JOB} NodeList={_HOSTS}", _started, " NodeList="),
    _slurm("sched/backfill: ", _STARTED, _started, "Started JobId"),
    _slurm("backfill: ", _STARTED, _started, "Started JobId"),
    _slurm("_job_complete: ", rf"{_JOB} done", _completed, "_job_complete"),
    _slurm("_job_complete: ", rf"requeue {_JOB} ", _requeued, "_job_complete"),
    _slurm("_job_complete: ", rf"{_JOB} cancelled by node failure", _failed(Failing.NODE), "_job_complete"),
    _slurm("_job_complete: ", rf"{_JOB} WEXITSTATUS {_NUMBER}", _failed(Failing.STATUS), "_job_complete"),
    _slurm("_job_complete: ", rf"{_JOB} WTERMSIG {_SIGNAL}", _failed(Failing.SIGNAL), "_job_complete"),
    _slurm("_job_complete: ", rf"{_JOB} OOM failure", _failed(Failing.OUT_OF_MEMORY), "_job_complete"),
    _slurm("Time limit exhausted for ", _JOB, _ended, "exhausted for Job"),
    _slurm("Time limit exhausted for ", _JOB, _failed(Failing.TIME_LIMIT), "exhausted for Job"),
    _slurm("_slurm_rpc_kill_job: ", rf"REQUEST_KILL_JOB {_JOB} uid \d+$", _kill_requested, "KILL_JOB "),
    _slurm("_slurm_rpc_kill_job: ", r"REQUEST_KILL_JOB JobId=(?P<job>\d+)_[\[*]", _parts_cancelled, "KILL_JOB "),
    _slurm("_kill_dependent: ", rf".* cancelling {_JOB}", _ended, "_kill_dep"),
    _slurm("_slurm_rpc_kill_job: ", rf"job_str_signal\(\) uid=\d+ {_JOB} sig=", _survived, "job_str_signal"),
    _slurm("job_signal: ", _SIGNALLED, _signalled, "job_signal: "),
    _slurm("preempted ", rf"{_JOB} has been (?:killed|requeued)", _ended, "preempted Job"),
    _slurm("Requeuing ", _JOB, _requeued, "Requeuing Job"),
    _slurm("requeue job ", rf"{_JOB} due to failure of node {_NAME}", _lost(Fate.REQUEUED), "failure of node"),
    _slurm("Killing ", rf"{_JOB} on failed node {_NAME}", _lost(Fate.KILLED), "failed node"),
    _slurm("Killing ", rf"{_JOB} on DOWN node {_NAME}", _lost(Fate.KILLED), "on DOWN node"),
    _slurm("error: Removing failed node ", rf"{_NAME} from {_JOB}", _lost(Fate.SHRUNK), "failed node"),
    _slurm("Removing failed node ", rf"{_NAME} from {_JOB}", _lost(Fate.SHRUNK), "failed node"),
    _slurm("Node ", rf"{_HOSTS} now responding", _reader(MessageKind.JOINED), "now responding"),
    *(
        _slurm("node ", rf"{_HOSTS} returned to service", _reader(kind), "returned to service")
        for kind in (MessageKind.REBOOTED, MessageKind.JOINED)
    ),
    _slurm(
        "update_node: node ", rf"{_HOSTS} reason set to: Node start up", _reader(MessageKind.JOINED), "Node start up"
    ),
    _slurm(
        "update_node: node ",
        rf"{_HOSTS} reason set to: updating node state during cluster update",
        _reader(MessageKind.CLUSTER_UPDATE),
        "during cluster update",
    ),
    _slurm(
        "node ", rf"{_HOSTS} not resumed by ResumeTimeout", _reader(MessageKind.BOOTSTRAP_TIMEOUT), "not resumed by"
    ),
    _slurm(
        "error: Nodes ",
        rf"{_HOSTS} not responding, setting DOWN",
        _reader(MessageKind.NOT_RESPONDING),
        ", setting DOWN",
    ),
    _slurm(
        "error: Setting node ",
        rf"{_HOSTS} state to INVAL with reason: ?(?P<particulars>.{{0,200}})",
        _reader(MessageKind.REGISTRATION_FAILED),
        "state to INVAL",
    ),
)
