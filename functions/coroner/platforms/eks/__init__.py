"""EKS and Karpenter: which cluster and node group or pool a node belongs to."""

from pathlib import Path

from coroner.model.identity import Clues, Identity
from coroner.model.platform import Platform

_CLUSTERS = ("eks:cluster-name", "aws:eks:cluster-name", "eks:eks-cluster-name")
_KUBERNETES = "kubernetes.io/cluster/"
_POOLS = ("karpenter.sh/nodepool", "karpenter.sh/provisioner-name")
_QUEUES = ("eks:nodegroup-name", *_POOLS)


def _identify(clues: Clues) -> Identity:
    tags = clues.tags
    owners = sorted(key.removeprefix(_KUBERNETES) for key in tags if key.startswith(_KUBERNETES))
    fleets = [*map(tags.get, _CLUSTERS), *owners, *map(tags.get, _POOLS)]
    return Identity(
        fleet=next(filter(None, fleets), None),
        queue=next(filter(None, map(tags.get, _QUEUES)), None),
        pool_tags=tuple((key, tags[key]) for key in (*_CLUSTERS, *_QUEUES) if tags.get(key)),
    )


EKS = Platform(
    name="eks", tags=(*_CLUSTERS, *_QUEUES, _KUBERNETES), identify=_identify, rules=Path(__file__).with_name("rules")
)
