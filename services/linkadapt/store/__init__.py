"""Where agents live: Redis when there is a URL, otherwise SQLite."""

from pathlib import Path

from linkadapt.store.base import MAX_AGENTS, Store
from linkadapt.store.memory import MemoryStore
from linkadapt.store.sqlite import SqliteStore


def open_store(
    redis_url: str | None = None,
    path: Path | None = None,
    *,
    durable: bool = True,
    max_agents: int = MAX_AGENTS,
) -> Store:
    """Redis at `redis_url`, else the SQLite file `path`, else this process's memory.

    Without `durable`, SQLite skips syncing to disk: for stores that are thrown away.
    """
    if redis_url:
        from linkadapt.store.redis import RedisStore

        return RedisStore(redis_url, max_agents=max_agents)
    if path is None:
        return MemoryStore(max_agents=max_agents)
    return SqliteStore(path, durable=durable, max_agents=max_agents)
