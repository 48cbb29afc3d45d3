"""`coroner demo --keep` as a user runs it. It starts a sandbox of its own, beside the shared one."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from coroner_sandbox.pool_consoles import BROKEN_STEP
from coroner_sandbox.waiting import eventually
from tests.e2e.scenarios import scenario

BIN = Path(sys.executable).parent
# A user whose profile does not even exist, and who is behind a proxy at which nothing listens.
USER = {"AWS_PROFILE": "production", "AWS_DEFAULT_PROFILE": "production", "HTTPS_PROXY": "http://127.0.0.1:9"}


@scenario
def demo(_):
    """What it printed, what the commands that it recommends then did, and the files that it wrote."""
    with TemporaryDirectory() as folder:
        command = [BIN / "coroner", "demo", "--keep"]
        run = subprocess.run(command, cwd=folder, env=os.environ | USER, capture_output=True, text=True)
        written = {path.name: path.read_text() for path in Path(folder).iterdir()}
    assert run.returncode == 0, run.stderr
    [pid] = re.findall(r"^  kill (\d+)$", run.stdout, re.MULTILINE)
    try:
        directions = re.findall(r"^  ((?:unset|export|\S*/coroner) .*)$", run.stdout, re.MULTILINE)
        script = ["sh", "-ec", "\n".join(directions)]
        followed = subprocess.run(script, env=os.environ | USER, capture_output=True, text=True)
    finally:
        os.kill(int(pid), signal.SIGTERM)
    return run, followed, written


@pytest.mark.parametrize(
    "heading",
    [
        "FAILED  network-unreachable  [Instance Diagnosed]",
        "FAILED  user-script  [Instance Diagnosed]",
        "FAILED  kernel-panic  [Instance Diagnosed]",
        "FAILED  kms-key  [Instance Diagnosed]",
        "INTERRUPTED  spot-interruption  [Instance Diagnosed]",
        "EXPECTED  requested  [Instance Diagnosed]",
        "UNDETERMINED  no-evidence  [Instance Diagnosed]",
        "FAILED  vcpu-quota  [Launch Failed]",
        "[Job Interrupted] Job 4217",
        "[Instance Unhealthy]",
        "FAILED  cluster-join  [Instance Unhealthy]",
        "[Job Interrupted] Job 4c7599ae",
    ],
)
def test_it_shows_the_event_of_each_story(demo, heading):
    assert heading in demo[0].stdout


def test_evidence_and_remedies_go_to_standard_output_and_progress_does_not(demo):
    run = demo[0]
    assert "Could not resolve host" in run.stdout
    assert "Remedy" in run.stdout
    assert "Deploying" in run.stderr
    assert "Deploying" not in run.stdout


def test_it_quotes_the_line_that_no_healthy_node_printed(demo):
    assert f'"{BROKEN_STEP}"; none of 4 healthy nodes printed this' in " ".join(demo[0].stdout.split())


def test_it_writes_a_report_of_the_incidents_and_their_consoles(demo):
    run, _, written = demo
    [(name, page)] = written.items()
    assert name in run.stderr
    assert "4 nodes failed to launch in weather: vcpu-quota" in page
    assert "Linux version" in page
    assert "no-evidence" in page


def test_its_directions_point_the_other_commands_at_the_sandbox(demo):
    followed = demo[1]
    assert followed.returncode == 0, followed.stderr
    assert "kernel-panic" in followed.stdout


def test_its_directions_stop_the_sandbox(demo):
    [certificate] = re.findall(r"AWS_CA_BUNDLE=(\S+)", demo[0].stdout)
    assert eventually(lambda: not Path(certificate).parent.exists(), "the sandbox's folder to go")
