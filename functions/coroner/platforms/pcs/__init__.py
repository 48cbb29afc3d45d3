"""AWS Parallel Computing Service. Its tags and logs give only ids, so a cluster's id is its fleet's name."""

from pathlib import Path

from coroner.model.identity import Clues, Identity
from coroner.model.platform import LogSource, Platform
from coroner.platforms.pcs import records
from coroner.platforms.pcs.lifecycle import CLUSTER, GROUP, lifecycle


def _identify(clues: Clues) -> Identity:
    tags, group = clues.tags, clues.log_group or ""  # Slurm's facts have the cluster's id for their group
    return Identity(
        fleet=tags.get(CLUSTER) or tags.get(GROUP) or (group if group.startswith(records.ID_PREFIX) else None),
        queue=tags.get(GROUP),
        pool_tags=tuple((key, tags[key]) for key in (CLUSTER, GROUP) if tags.get(key)),
    )


PCS = Platform(
    name="pcs",
    tags=(CLUSTER, GROUP),
    identify=_identify,
    logs=(
        LogSource(
            prefix="/aws/vendedlogs/pcs/", default=True, sign=records.SIGN, terms=records.TERMS, parse=records.parse
        ),
    ),
    lifecycle=lifecycle,
    rules=Path(__file__).with_name("rules"),
)
