"""One rate for all workers: each books its time slots in a single row, then waits for them."""

from dataclasses import dataclass

from coroner.storage.budgets import Booked, booked_row
from coroner.workflows.context import Context

IDLE = 5  # seconds: a budget that is booked no further ahead has reads to spare
_TRIES = 12


@dataclass(frozen=True)
class Budget:
    context: Context
    name: str
    per_second: float

    def book(self, count: int, deadline: float) -> list[float]:
        """The times at which up to `count` calls may be made. Fewer if the budget is spent until the deadline."""
        store = self.context.store
        for _ in range(_TRIES if count else 0):
            row = booked_row(store, self.name)
            start = max(row.value.until, self.context.now())
            slots = [slot for n in range(count) if (slot := start + n / self.per_second) <= deadline]
            if not slots:
                break
            if store.advance(row.revised(Booked(slots[-1] + 1 / self.per_second))):
                return slots
        return []
