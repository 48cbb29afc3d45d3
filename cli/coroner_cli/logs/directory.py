"""What a deployment, EC2 and CloudWatch Logs know of clusters, their nodes and the nodes' streams."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from multiprocessing.pool import ThreadPool

from coroner.model.cases import Summary
from coroner.model.identity import Clues
from coroner.model.instance_facts import DEAD, DYING, Snapshot
from coroner.model.subjects import Subject
from coroner.platforms.parallelcluster.cluster.monitor import MONITOR
from coroner.platforms.parallelcluster.names import CLUSTER_NAME
from coroner.platforms.slurm.facts import Binding
from coroner.platforms.slurm.holders import bindings_of
from coroner.storage.cases import summaries
from coroner.storage.monitors import fleet_states
from coroner.storage.subscriptions import subscriptions
from coroner.workflows.context import Context
from coroner_cli.logs.cloudwatch import CloudWatch, LogStream
from coroner_cli.logs.failures import ReadErrors
from coroner_cli.logs.nodes import HEAD, LogNode, node_from, parse_stream

_STATES = ("pending", "running", *sorted(DYING | DEAD))
_LISTED_ONE_BY_ONE = 200
"""For more nodes than this, listing the whole group takes fewer calls."""


class Directory:
    def __init__(self, context: Context, cloudwatch: CloudWatch, pool: ThreadPool, failures: ReadErrors) -> None:
        self.context = context
        self._cloudwatch = cloudwatch
        self._pool = pool
        self._failures = failures
        self._groups: list[str] = []
        self._listings: dict[str, tuple[float, dict[str, list[LogStream]]]] = {}

    def groups(self, cluster: str | None) -> list[str]:
        """The cluster's log groups, oldest first: one that was deleted and made again has several."""
        return [group for group in self._all_groups() if cluster and self._fleet_logging_to(group) == cluster]

    def clusters(self, since: float) -> set[str]:
        """The names of ParallelCluster's clusters, and of other fleets such as Auto Scaling groups."""
        names = [
            *map(self._fleet_logging_to, self._all_groups()),
            *(summary.cluster_name for summary in self.summaries(since)),
            *(self._fleet_of(snapshot) for snapshot in self._described({})),
        ]
        return set(filter(None, names))

    def summaries(self, since: float) -> Iterable[Summary]:
        return summaries(self.context.store, since, self.context.now())

    def members(self, cluster: str, since: float) -> list[LogNode]:
        """The cluster's nodes that have logged or died since the time, and those that EC2 still lists."""
        groups = self.groups(cluster)
        listed = self._described({CLUSTER_NAME: cluster} if groups else {})
        snapshots = [snapshot for snapshot in listed if self._fleet_of(snapshot) == cluster]
        logging = {each: streams for group in groups for each, streams in self._listing(group, since).items()}
        ids = {each.instance.id for each in self.summaries(since) if each.cluster_name == cluster and each.instance}
        nodes = self.nodes({*ids, *logging, *(snapshot.instance_id for snapshot in snapshots)}, snapshots)
        return [_with_streams(node, logging.get(node.instance_id, [])) for node in nodes]

    def nodes(self, instance_ids: Iterable[str], snapshots: Sequence[Snapshot] = ()) -> list[LogNode]:
        """A node for each id. `snapshots` are fresh from EC2, which also knows instances older than the deployment."""
        fresh = {snapshot.instance_id: [snapshot] for snapshot in snapshots}

        def node(instance_id: str) -> LogNode:
            stored = self.context.facts.lookup(Subject.INSTANCE.of(instance_id))
            return node_from(instance_id, [*stored, *fresh.get(instance_id, [])])

        return self._pool.map(node, sorted(instance_ids), chunksize=1)

    def bindings(self, names: Sequence[str]) -> list[Binding]:
        """The names' bindings, in every cluster that uses them."""
        found = self._pool.imap(lambda name: bindings_of(name, self.context.facts.lookup), names)
        return [binding for bindings in found for binding in bindings]

    def forget(self) -> None:
        """Groups and listings are remembered, since they are slow to fetch."""
        self._groups, self._listings = [], {}

    def streams(self, nodes: Sequence[LogNode], since: float) -> dict[str, list[LogStream]]:
        """The nodes' streams, by instance id."""
        if len(nodes) > _LISTED_ONE_BY_ONE:
            for group in {group for node in nodes for group in self.groups_of(node)}:
                self._listing(group, since)
        found = self._pool.map(lambda node: self._streams_of(node, since), nodes, chunksize=1)
        return {node.instance_id: streams for node, streams in zip(nodes, found, strict=True)}

    def groups_of(self, node: LogNode) -> list[str]:
        return [node.group] if node.group else self.groups(node.cluster)

    def _all_groups(self) -> list[str]:
        if not self._groups:
            store = self.context.store
            subscribed = {each.group for each in subscriptions(store) if each.setup or each.problem}
            self._groups = sorted(subscribed | {state.group for state in fleet_states(store, MONITOR)})
        return self._groups

    def _fleet_logging_to(self, group: str) -> str | None:
        return self.context.registry.identify(Clues(log_group=group)).fleet

    def _described(self, tags: dict[str, str]) -> list[Snapshot]:
        with self._failures.noting("the list of instances"):
            return list(self.context.ports.ec2.in_states(_STATES, tags))
        return []

    def _fleet_of(self, snapshot: Snapshot) -> str | None:
        return self.context.registry.identify(Clues(tags=snapshot.tags)).fleet

    def _is_listed(self, group: str, since: float) -> bool:
        return group in self._listings and self._listings[group][0] <= since

    def _listing(self, group: str, since: float) -> dict[str, list[LogStream]]:
        if not self._is_listed(group, since):
            by_instance: dict[str, list[LogStream]] = {}
            with self._failures.noting(f"the streams of {group}"):
                for stream in self._cloudwatch.streams_since(group, since):
                    if instance_id := parse_stream(stream.name).instance_id:
                        by_instance.setdefault(instance_id, []).append(stream)
            self._listings[group] = since, by_instance
        return self._listings[group][1]

    def _streams_of(self, node: LogNode, since: float) -> list[LogStream]:
        streams: list[LogStream] = []
        with self._failures.noting(f"the streams of {node.title}"):
            for group in self.groups_of(node):
                if self._is_listed(group, since):
                    streams += self._listing(group, since).get(node.instance_id, [])
                else:
                    tries = (self._cloudwatch.streams_named(group, prefix) for prefix in node.prefixes)
                    streams += next(filter(None, tries), [])
                    streams += [
                        each for other in node.other_prefixes for each in self._cloudwatch.streams_named(group, other)
                    ]
        return streams


def _with_streams(node: LogNode, streams: Sequence[LogStream]) -> LogNode:
    """The node with what its streams' names show, for one that neither the deployment nor EC2 knows."""
    if not streams:
        return node
    if any(parse_stream(stream.name).log == "clustermgtd" for stream in streams):
        node = replace(node, name=HEAD, queue=HEAD)
    return replace(node, group=streams[0].group, prefixes=(prefix_of(streams[0].name), *node.prefixes))


def prefix_of(stream: str) -> str:
    return stream.removesuffix(parse_stream(stream).log)
