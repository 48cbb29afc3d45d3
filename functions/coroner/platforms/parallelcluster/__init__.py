"""AWS ParallelCluster: its daemons' logs, its launches, its clusters' state and its structured events."""

from pathlib import Path

from coroner.model.facts import kinds_in
from coroner.model.platform import LogSource, Platform
from coroner.platforms.parallelcluster import names, parsers
from coroner.platforms.parallelcluster.cluster import facts as cluster_facts
from coroner.platforms.parallelcluster.cluster.monitor import MONITOR, of_deleted_clusters
from coroner.platforms.parallelcluster.events import derived, relay, terminations
from coroner.platforms.parallelcluster.launches import facts as launch_facts
from coroner.platforms.parallelcluster.launches.outcomes import outcomes
from coroner.platforms.parallelcluster.lifecycle import lifecycle
from coroner.platforms.parallelcluster.saved_logs import fill_in
from coroner.platforms.slurm.parser import fewest, filter_terms

_TERMS = {*parsers.FILTER_TERMS, *derived.FILTER_TERMS, *relay.FILTER_TERMS, *filter_terms(terminations.PARSERS)}

CLUSTER_LOGS = LogSource(
    prefix=names.CLUSTER_GROUPS,
    default=True,
    owns=names.cluster_of,
    terms=fewest(_TERMS),
    parse=parsers.parse,
    relay=relay.relay,
    abandoned=of_deleted_clusters,
    bootstrap_streams=(".cloud-init-output", ".chef-client", ".cfn-init"),
    other_streams=(".slurmd", ".system-messages", ".syslog"),
    stream_name=names.parse_stream,
    ships_syslog=True,
    fill_in=fill_in,
)
PARALLELCLUSTER = Platform(
    name="parallelcluster",
    tags=(names.CLUSTER_NAME, names.QUEUE, names.COMPUTE_RESOURCE, names.NODE_TYPE),
    identify=names.identify,
    logs=(CLUSTER_LOGS,),
    facts=(*kinds_in(launch_facts), *kinds_in(cluster_facts)),
    lifecycle=lifecycle,
    launches=outcomes,
    monitor=MONITOR,
    rules=Path(__file__).with_name("rules"),
)
