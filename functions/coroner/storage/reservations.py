"""That the end of a Capacity Block was published, for each warning of it: one that is extended warns again."""

from coroner.model.base import iso
from coroner.storage.commits import Commit
from coroner.storage.rows import Row, Store


def ending_sort(warned_at: float) -> str:
    return f"ending#{iso(warned_at)}"


def ending_row(store: Store, subject: str, warned_at: float) -> Row[Commit[float]] | None:
    return store.get(subject, ending_sort(warned_at), Commit[float])
