"""Which cluster, and which node group or pool, a node belongs to."""

import re
from collections.abc import Mapping

from coroner.model.identity import Clues, Identity

NODE_GROUP = "eks:nodegroup-name"
NODE_POOL = "karpenter.sh/nodepool"
NODE_CLAIM = "karpenter.sh/nodeclaim"
AUTO_MODE_POOL = "eks:kubernetes-node-pool-name"
_CLUSTERS = ("eks:cluster-name", "aws:eks:cluster-name", "eks:eks-cluster-name")
_KUBERNETES = "kubernetes.io/cluster/"
_POOLS = (NODE_POOL, "karpenter.sh/provisioner-name")
_QUEUES = (NODE_GROUP, AUTO_MODE_POOL, *_POOLS)
TAGS = (*_CLUSTERS, *_QUEUES, NODE_CLAIM, _KUBERNETES)

CONTROL_PLANE_GROUPS, POD_GROUPS = "/aws/eks/", "/aws/containerinsights/"
_LOG_GROUP = re.compile(rf"{CONTROL_PLANE_GROUPS}([\w-]+)/cluster|{POD_GROUPS}([\w-]+)/application")


def identify(clues: Clues) -> Identity:
    tags = clues.tags
    return Identity(
        fleet=cluster_in(tags) or next(filter(None, map(tags.get, _POOLS)), None),
        queue=next(filter(None, map(tags.get, _QUEUES)), None),
        followed=any(key in tags for key in (NODE_GROUP, NODE_POOL, AUTO_MODE_POOL)),
        pool_tags=tuple((key, tags[key]) for key in (*_CLUSTERS, *_QUEUES) if tags.get(key)),
    )


def cluster_in(tags: Mapping[str, str]) -> str | None:
    owners = sorted(key.removeprefix(_KUBERNETES) for key in tags if key.startswith(_KUBERNETES))
    return next(filter(None, [*map(tags.get, _CLUSTERS), *owners]), None)


def is_karpenters(tags: Mapping[str, str]) -> bool:
    """Not Auto Mode's, which is not known to tag a node that has registered."""
    return NODE_POOL in tags and AUTO_MODE_POOL not in tags


def cluster_logging_to(group: str) -> str | None:
    found = _LOG_GROUP.fullmatch(group)
    return found and (found[1] or found[2])
