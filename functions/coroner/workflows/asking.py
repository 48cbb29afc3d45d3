"""Lets platforms ask their services, and puts to them the questions that are due."""

from collections import defaultdict
from collections.abc import Sequence
from math import inf
from typing import TYPE_CHECKING, Any

from coroner.model.settings import Waits
from coroner.ports import PortError, Ports

if TYPE_CHECKING:
    from coroner.cases.lives import Life
    from coroner.model.access import Access

_HUNG = 3  # seconds


class Asker:
    """A call that fails costs only its answer. A service that hangs, as with no route to it, is left ever longer."""

    def __init__(self, ports: Ports, waits: Waits) -> None:
        self._ports, self._waits = ports, waits
        self._hung: dict[str, tuple[float, float]] = {}
        """By service, when it last hung and for how long it is left."""

    def __call__(self, action: str, /, **request: object) -> dict[str, Any] | None:
        service, began = action.partition(":")[0], self._ports.runtime.now()
        hung_at, pause = self._hung.get(service, (-inf, 0))
        if began < hung_at + pause:
            return None
        try:
            reply = self._ports.services.read(action, request)
        except PortError as error:
            self._ports.telemetry.warn("An optional read failed", action=action, error=str(error))
            if self._ports.runtime.now() > began + _HUNG:
                self._hung[service] = began, min(max(self._waits.suspect_retry, 4 * pause), self._waits.console_kept)
            return None
        self._hung.pop(service, None)
        return reply


def question_due(life: "Life", waits: Waits) -> float | None:
    return life.node.question.due(waits) if life.node.question else None


def ask_about(lives: Sequence["Life"], access: "Access") -> None:
    """Ask each platform about its own, and file the answers."""
    by_asker = defaultdict(list)
    for life in lives:
        if life.node.question:
            by_asker[life.node.question.ask].append(life)
    for ask, its_lives in by_asker.items():
        access.file(list(ask(its_lives, access)))
