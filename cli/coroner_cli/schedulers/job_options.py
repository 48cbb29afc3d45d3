"""What `coroner jobs` was asked for, checked before anything is read or run."""

import math
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from datetime import timezone as fixed_offset
from pathlib import Path
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from coroner.jobs.records.columns import columns_of_format
from coroner.jobs.records.reading import Unreadable
from coroner_cli.errors import BadInput
from coroner_cli.values import parse_time

JOB_ID = re.compile(r"\d{1,10}(?:[_+]\d{1,10})?", re.ASCII)


@dataclass(frozen=True, kw_only=True)
class JobOptions:
    """The command's options under their own names, with times, zones and lists read."""

    paths: list[str]
    as_json: bool
    as_csv: bool
    output: str | None
    columns: str | None
    timezone: tzinfo | None
    zone_given: bool
    strict: bool
    since: float | None
    until: float | None
    job: list[str]
    explain: bool
    logs: list[str]
    rules: list[Path] | None
    cluster: str | None
    watch: bool
    interval: float
    publish: bool
    scheduler: str | None
    all_users: bool
    hosts: bool
    show_query: bool
    save_raw: str | None
    timeout: float
    globus_endpoint: str | None
    globus_task: list[str]
    globus_sandbox: str | None
    default_mem_gb: float
    cputime_in_seconds: bool
    deployment: str
    profile: str | None
    region: str | None


def options_of(**given: Any) -> JobOptions:
    zone = _zone(given["timezone"])
    endpoint = given["globus_endpoint"]
    read: dict[str, Any] = {
        "paths": given["paths"] or [],
        "logs": given["logs"] or [],
        "explain": given["explain"] or bool(given["logs"]),
        "timezone": zone,
        "zone_given": given["timezone"] is not None,
        "since": _time("--since", given["since"], zone),
        "until": _time("--until", given["until"], zone),
        "job": [_job_id(text) for text in _listed(given["job"])],
        "globus_endpoint": endpoint and _uuid("--globus-endpoint", endpoint),
        "globus_task": [_uuid("--globus-task", text) for text in _listed(given["globus_task"])],
        "default_mem_gb": float(given["default_mem_gb"]),
    }
    options = JobOptions(**given | read)
    _check(options)
    return options


def _check(o: JobOptions) -> None:
    queries = o.scheduler or o.all_users or o.hosts or o.show_query or o.save_raw or o.globus_endpoint
    inputs = [Path(path).resolve() for path in (*o.paths, *o.logs, o.save_raw) if path]
    for wrong, why in (
        (o.as_csv and o.as_json, "choose one of --csv and --json"),
        (o.as_csv and (o.explain or o.watch or o.publish), "--csv cannot go with --explain, --watch or --publish"),
        (o.watch and o.output, "--watch does not end by itself, so redirect it rather than use --output"),
        (o.watch and "-" in o.paths, "--watch cannot read standard input again; give a file, or no PATH"),
        ((o.paths + o.logs).count("-") > 1, "standard input can be read only once"),
        (
            o.paths and queries,
            "--scheduler, --all-users, --hosts, --show-query, --save-raw and --globus-endpoint are for running "
            "the query; with a PATH, the format is detected",
        ),
        (o.columns and not o.paths, "--columns describes a PATH; use - for standard input"),
        (o.rules and not o.logs, "--rules is for the files of --logs"),
        (o.since and o.until and o.since > o.until, "--since is after --until"),
        (o.globus_endpoint and o.scheduler == "accelerator", "--globus-endpoint is for Slurm"),
        (o.globus_task and not o.globus_endpoint, "--globus-task needs --globus-endpoint"),
        (o.globus_sandbox and not o.globus_task, "--globus-sandbox needs --globus-task"),
        (o.output and Path(o.output).resolve() in inputs, "--output would overwrite the records that it is made from"),
        (not math.isfinite(o.default_mem_gb + o.interval + o.timeout), "a number must be finite"),
    ):
        if wrong:
            raise BadInput(why)
    if o.columns is not None:
        try:
            columns_of_format(o.columns)
        except Unreadable as error:
            raise BadInput(str(error)) from None


def _listed(values: list[str] | None) -> list[str]:
    return list(dict.fromkeys(item for value in values or [] for item in value.replace(",", " ").split() or [""]))


def _job_id(text: str) -> str:
    if not JOB_ID.fullmatch(text):
        raise BadInput(f"--job: {text!r} is not a job id such as 7, 7_3 or 7+1")
    return text


def _uuid(option: str, text: str) -> str:
    try:
        return str(UUID(text))
    except ValueError:
        raise BadInput(f"{option}: {text!r} is not a UUID") from None


def _zone(name: str | None) -> tzinfo | None:
    if name is None or name == "local":
        return None
    if offset := re.fullmatch(r"(?:UTC)?([+-])([01]?\d)(?::?([0-5]\d))?", name):
        return fixed_offset(int(offset[1] + "1") * timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)))
    try:
        return ZoneInfo("UTC" if name.upper() in ("UTC", "Z") else name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise BadInput(f"--timezone: {name!r} is not a zone such as UTC, Europe/Dublin or +05:30") from None


def _time(option: str, text: str | None, zone: tzinfo | None) -> float | None:
    if text is None:
        return None
    with suppress(ValueError):  # an age, or something for `parse_time` to refuse
        moment = datetime.fromisoformat(text.strip())
        text = moment.replace(tzinfo=moment.tzinfo or zone).isoformat()
    return max(1, int(parse_time(text, option, time.time())))
