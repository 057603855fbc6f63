"""Commands to one Redis server or to a Cluster, as one pipeline per node.

redis-py's clients resend after a timeout or a broken connection, when the first attempt may have
run. This uses only its connections, and resends only what Redis says it did not run.
"""

import time
from collections.abc import Sequence
from typing import Any

import hiredis
from redis import exceptions
from redis.backoff import NoBackoff
from redis.connection import Connection, parse_url
from redis.crc import key_slot
from redis.retry import Retry

from linkadapt.errors import InputError

Address = tuple[str, int]
Command = tuple[bytes | int, ...]

TIMEOUT_S = 2.0
# A node that timed out is left alone this long, so that waiting requests fail at once.
REST_S = 1.0
MAX_REDIRECTS = 5


class Nodes:
    """Connections by address, and the Cluster's slot map. Raises redis-py's errors."""

    def __init__(self, url: str, script: bytes) -> None:
        try:
            options = parse_url(url)
            self._connection_class = options.pop("connection_class", Connection)
            self._options = {
                "socket_timeout": TIMEOUT_S,
                "socket_connect_timeout": TIMEOUT_S,
                **options,
                "decode_responses": False,
                "protocol": 2,
                "retry": Retry(NoBackoff(), 0),
            }
            self._connection_class(**self._options)
            # An unescaped "/", "?" or "#" makes part of a password parse as the address.
            if "@" in url and "password" not in options and "username" not in options:
                raise ValueError
        except (ValueError, TypeError, exceptions.RedisError):
            # The parser's own message can quote the password.
            raise InputError(
                "The Redis URL is not valid. Write redis://[user:password@]host[:port][/db], "
                "with any special character in the password percent-encoded."
            ) from None
        self._seed = (options.get("path") or options.get("host", ""), options.get("port", 6379))
        self.name = options.get("path") or "{}:{}".format(*self._seed)
        self._script = script
        self._connections: dict[Address, Any] = {}
        self._used_at: dict[Address, float] = {}
        self._resting_until: dict[Address, float] = {}
        self._known = [self._seed]
        self._owners: dict[int, Address] = {}  # empty for a single server
        self._mapped = False

    def primaries(self) -> list[Address]:
        self._map()
        return sorted(set(self._owners.values())) or [self._seed]

    def on(self, address: Address, *command: bytes | int) -> Any:
        """One command on one node."""
        (reply,) = self._exchange({address: [command]})[address]
        if isinstance(reply, exceptions.ResponseError):
            self._mapped = False
            raise reply
        return reply

    def by_key(self, keys: Sequence[bytes], commands: Sequence[Command]) -> list[Any]:
        """Each command's reply, from the node that owns its key."""
        replies: list[Any] = [None] * len(commands)
        pending: Sequence[int] = range(len(commands))
        detours: dict[int, Address] = {}
        script_missing = False
        for _ in range(MAX_REDIRECTS):
            if not self._mapped:
                self._map()
            batches: dict[Address, list[Command]] = {}
            places = []
            for i in pending:
                owner = self._owners.get(key_slot(keys[i])) if self._owners else None
                address = detours.get(i) or owner or self._seed
                if address not in batches:
                    batches[address] = [(b"SCRIPT", b"LOAD", self._script)] * script_missing
                batch = batches[address]
                if i in detours:
                    batch.append((b"ASKING",))
                places.append((i, address, len(batch)))
                batch.append(commands[i])
            answers = self._exchange(batches)
            pending = []
            for i, address, place in places:
                reply = replies[i] = answers[address][place]
                if not isinstance(reply, exceptions.ResponseError):
                    continue
                pending.append(i)
                if isinstance(reply, exceptions.NoScriptError):
                    script_missing = True
                elif isinstance(reply, exceptions.MovedError):  # a subclass of AskError
                    detours[i], self._mapped = (reply.host or address[0], reply.port), False
                elif isinstance(reply, exceptions.AskError):
                    detours[i] = (reply.host or address[0], reply.port)
                else:
                    self._mapped = False
                    if isinstance(reply, exceptions.ReadOnlyError):
                        self.close()  # after a failover the name may lead to a new primary
                    raise reply
            if not pending:
                return replies
        raise replies[pending[0]]

    def close(self) -> None:
        for connection in self._connections.values():
            connection.disconnect()
        self._connections.clear()

    def _map(self) -> None:
        """Ask the first node that answers whether this is a Cluster, and who owns each slot."""
        failure: Exception = exceptions.ConnectionError("no node is known")
        for address in self._known:
            try:
                clustered = b"cluster_enabled:1" in self.on(address, b"INFO", b"cluster")
                ranges = self.on(address, b"CLUSTER", b"SLOTS") if clustered else []
            except exceptions.RedisError as error:
                failure = error
                continue
            self._owners, known = {}, [address, self._seed]
            for first, last, *nodes in ranges:
                # An empty host means the one that was asked.
                members = [((node[0] or b"").decode() or address[0], node[1]) for node in nodes]
                self._owners.update(dict.fromkeys(range(first, last + 1), members[0]))
                known += members
            self._known, self._mapped = list(dict.fromkeys(known)), True
            return
        raise failure

    def _exchange(self, batches: dict[Address, list[Command]]) -> dict[Address, list[Any]]:
        """Write to every node, then read from every node, so that they work side by side."""
        now, address = time.monotonic(), self._seed
        try:
            for address, batch in batches.items():
                packed = b"".join(map(hiredis.pack_command, batch))  # type: ignore[arg-type]
                self._connect(address, now).send_packed_command([packed], check_health=False)
            answers = {}
            for address, batch in batches.items():
                answers[address] = [_reply(self._connections[address]) for _ in batch]
            return answers
        except BaseException as error:
            if isinstance(error, exceptions.TimeoutError):
                self._resting_until[address] = time.monotonic() + REST_S
            # Replies may be left unread, and the next caller must not take them for its own.
            self.close()
            self._mapped = False
            raise

    def _connect(self, address: Address, now: float) -> Any:
        connection = self._connections.get(address)
        if connection is None:
            if now < self._resting_until.get(address, 0):
                raise exceptions.ConnectionError("It does not answer")
            where = {} if address == self._seed else {"host": address[0], "port": address[1]}
            connection = self._connection_class(**{**self._options, **where})
            self._connections[address] = connection
        elif now - self._used_at[address] > 0.1:
            # Redis may have closed an idle connection. Before sending, that is safe to mend.
            try:
                connection.can_read()
            except exceptions.ConnectionError:
                connection.disconnect()
        self._used_at[address] = now
        return connection


def _reply(connection: Any) -> Any:
    try:
        return connection.read_response()
    except exceptions.ResponseError as error:
        return error
