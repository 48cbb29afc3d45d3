"""For each pool, what its healthy nodes were launched from, and its latest joins."""

from coroner.model.pools import GoodLaunches, Join
from coroner.storage.rows import Row, Store

_POOL = "pool#"


def good_launches_row(store: Store, fleet: str, pool: str) -> Row[GoodLaunches]:
    return store.get_or(f"good#{fleet}", _POOL + pool, GoodLaunches, GoodLaunches())


def good_launches(store: Store, fleet: str) -> list[GoodLaunches]:
    return [row.value for row in store.under(f"good#{fleet}", _POOL, GoodLaunches)]


def joins_row(store: Store, pool: str) -> Row[list[Join]]:
    return store.get_or(f"joins#{pool}", "latest", list[Join], [])
