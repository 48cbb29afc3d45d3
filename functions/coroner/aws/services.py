"""The read-only calls that platforms make of their own services."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from botocore import xform_name

from coroner.aws.calls import Clients, ignoring, translated


@dataclass(frozen=True)
class PlatformServices:
    clients: Clients

    def read(self, action: str, request: Mapping[str, object]) -> dict[str, Any]:
        service, _, call = action.partition(":")
        client = self.clients.get(service, attempts=1, timeout=3)  # its caller tries again, unless it hung
        with ignoring("ResourceNotFound", "ResourceNotFoundException", "ClusterNotFoundException"), translated():
            return dict(getattr(client, xform_name(call))(**request))
        return {}
