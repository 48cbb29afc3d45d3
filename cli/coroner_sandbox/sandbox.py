"""Coroner deployed on loopback, with a fleet to fail and a consumer to listen."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from coroner.model.settings import DEFAULT_NAME
from coroner_sandbox import assembly, cloudformation
from coroner_sandbox.cluster import Cluster, put_lines
from coroner_sandbox.cluster_logs import Line
from coroner_sandbox.consumer import Consumer, Event
from coroner_sandbox.endpoint import Endpoint
from coroner_sandbox.install import Say, fetch_wheels, install_emulator
from coroner_sandbox.pace import FAST, Pace
from coroner_sandbox.remote_fleet import RemoteFleet
from coroner_sandbox.server import Server


@dataclass(frozen=True)
class Calls:
    times: list[float]
    throttled: int


@dataclass(frozen=True)
class Sandbox:
    server: Server
    fleet: RemoteFleet
    consumer: Consumer

    @property
    def endpoint(self) -> Endpoint:
        return self.server.endpoint

    def cluster(self, name: str, *, running: bool = True) -> Cluster:
        return Cluster(name, self.fleet, self.endpoint.session, running=running)

    def send(self, event: Event) -> None:
        """Put an event of one of AWS's services on the default bus."""
        self.endpoint.ask("deliver", event=event)

    def log(self, group: str, stream: str, *texts: str, at: float | None = None) -> None:
        put_lines(
            self.endpoint.session.client("logs"), group, [Line(at or time.time(), stream, each) for each in texts]
        )

    def calls(self, action: str) -> Calls:
        """The calls made of an action of EC2's, or of `FilterLogEvents`."""
        return Calls(**self.endpoint.ask("calls", name=action))

    def destroy(self) -> None:
        """Delete the stack, and leave the emulator up."""
        cloudformation.destroy(self.endpoint.session, assembly.STACK)


@contextmanager
def emulator(say: Say = lambda step: None, pace: Pace = FAST) -> Iterator[Server]:
    """An empty account. Afterwards nothing is left, unless the server was let go."""
    python = install_emulator(say)
    with ExitStack() as cleanup:
        folder = Path(tempfile.mkdtemp(prefix="coroner-sandbox-"))
        cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
        say("Starting the emulator on loopback")
        server = Server(python, folder, pace)
        cleanup.callback(server.stop)
        server.wait_until_up()
        yield server
        if server.kept:
            cleanup.pop_all()


@contextmanager
def deployed(say: Say = lambda step: None, pace: Pace = FAST) -> Iterator[Sandbox]:
    with emulator(say, pace) as server:
        fetch_wheels(say)
        endpoint = server.endpoint
        say("Synthesizing the stack")
        synthesized = assembly.synthesize(server.folder, endpoint, pace)
        say("Deploying it, with IAM enforced")
        cloudformation.deploy(endpoint.session, synthesized, assembly.STACK)
        consumer = Consumer(endpoint.session, bus=DEFAULT_NAME)
        endpoint.ask("warm")
        try:
            yield Sandbox(server, RemoteFleet(endpoint), consumer)
        finally:
            consumer.close()
