"""What every workflow is given."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from coroner.model.access import Access
from coroner.model.facts import Fact, redacted
from coroner.model.registry import Registry
from coroner.model.settings import Settings
from coroner.ports import Ports
from coroner.storage.facts import Facts
from coroner.storage.rows import Store
from coroner.text.redact import Redactor
from coroner.workflows.asking import Asker

if TYPE_CHECKING:
    from coroner.diagnosis.setup import Setup
    from coroner.workflows.baselines import Baselines
    from coroner.workflows.launch_details import LaunchDetails
    from coroner.workflows.pools import Pools
    from coroner.workflows.rationing import Rationing


@dataclass(frozen=True)
class Context:
    ports: Ports
    settings: Settings
    registry: Registry
    rule_folders: tuple[Path, ...] = ()

    def now(self) -> float:
        return self.ports.runtime.now()

    def redact(self, text: str) -> str:
        """Make log text fit to store or publish."""
        return self.redactor.redact(text)

    @cached_property
    def store(self) -> Store:
        return Store(self.ports.table, self.now, self.settings.retention_days)

    @cached_property
    def facts(self) -> Facts:
        return Facts(self.store, self.registry.any_fact, self._redacted_facts)

    @cached_property
    def setup(self) -> "Setup":
        from coroner.diagnosis.setup import Setup  # most invocations diagnose nothing
        from coroner.logscan.catalogue import load_catalogue

        load = partial(load_catalogue, self.registry, *self.rule_folders)
        return Setup(self.registry, load, self.settings, self.ports.objects.bucket)

    @cached_property
    def baselines(self) -> "Baselines":
        from coroner.workflows.baselines import Baselines

        return Baselines(self.store, self.settings.waits, self.redactor)

    @cached_property
    def launch_details(self) -> "LaunchDetails":
        from coroner.workflows.launch_details import LaunchDetails

        return LaunchDetails(self.ports, self.registry, self.access)

    @cached_property
    def pools(self) -> "Pools":
        from coroner.workflows.pools import Pools

        return Pools(self.store, self.settings.waits)

    @cached_property
    def rationing(self) -> "Rationing":
        from coroner.workflows.rationing import Rationing

        return Rationing(self.settings, self.ports.queues)

    @cached_property
    def access(self) -> Access:
        return Access(
            settings=self.settings,
            now=self.now,
            redact=self.redact,
            lookup=self.facts.lookup,
            file=self.facts.file,
            describe=self.ports.ec2.describe,
            in_states=self.ports.ec2.in_states,
            tail=self.ports.node_logs.tail,
            ask=Asker(self.ports, self.settings.waits),
        )

    @cached_property
    def redactor(self) -> Redactor:
        return Redactor(self.settings.redact)

    def _redacted_facts(self, facts: Iterable[Fact]) -> list[Fact]:
        if not self.redactor.has_patterns:
            return [redacted(fact, self.redact) for fact in facts]
        from coroner.diagnosis.hidden_facts import hidden_facts

        return hidden_facts(facts, self.redactor, self.setup)
