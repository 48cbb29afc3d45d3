"""Slurm: node names, joins and jobs. It has no log group: the platform that runs it passes on slurmctld's lines."""

from pathlib import Path

from coroner.model.facts import kinds_in
from coroner.model.platform import Platform
from coroner.platforms.slurm import facts
from coroner.platforms.slurm.holders import instances_touched_by
from coroner.platforms.slurm.lifecycle import lifecycle

SLURM = Platform(
    name="slurm",
    facts=kinds_in(facts),
    lifecycle=lifecycle,
    instances_touched=instances_touched_by,
    rules=Path(__file__).with_name("rules"),
)
