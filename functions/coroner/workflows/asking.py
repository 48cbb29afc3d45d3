"""Lets platforms ask their services, and puts to them the questions that are due."""

from collections import defaultdict
from collections.abc import Sequence
from math import inf
from typing import TYPE_CHECKING, Any

from coroner.model.settings import Waits
from coroner.ports import PortError, Ports, Unavailable

if TYPE_CHECKING:
    from coroner.cases.lives import Life
    from coroner.model.access import Access

_HUNG = 2.5  # seconds
_WAITS = (0, 0.1, 0.3, 0.9)  # before each try


class Asker:
    """A call that fails costs only its answer. A service that hangs, as with no route to it, is left ever longer."""

    def __init__(self, ports: Ports, waits: Waits) -> None:
        self._ports, self._waits = ports, waits
        self._hung: dict[str, tuple[float, float]] = {}
        """By service, when it last hung and for how long it is left."""

    def __call__(self, action: str, /, **request: object) -> dict[str, Any] | None:
        runtime, service = self._ports.runtime, action.partition(":")[0]
        hung_at, pause = self._hung.get(service, (-inf, 0))
        for wait in _WAITS if runtime.now() >= hung_at + pause else ():
            runtime.sleep(wait)
            began = runtime.now()
            try:
                reply = self._ports.services.read(action, request)
            except PortError as error:
                if hung := runtime.now() > began + _HUNG:
                    self._hung[service] = (
                        began,
                        min(max(self._waits.suspect_retry, 4 * pause), self._waits.console_kept),
                    )
                if hung or wait == _WAITS[-1] or not isinstance(error, Unavailable):
                    self._ports.telemetry.warn("An optional read failed", action=action, error=str(error))
                    break
            else:
                self._hung.pop(service, None)
                return reply
        return None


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
