"""A real Redis Cluster on loopback."""

from contextlib import ExitStack, contextmanager

import redis

from tests.support import free_port, redis_server, wait_for

TEXT = {"decode_responses": True, "encoding": "latin-1"}


def ask(server, *command):
    """One command's reply, as the server gives it."""
    connection = redis.Connection("127.0.0.1", server.port, protocol=2, **TEXT)
    try:
        connection.send_command(*command)
        return connection.read_response()
    finally:
        connection.disconnect()


@contextmanager
def cluster(directory, replicas=0):
    """Three primaries, then `replicas` replicas of the first."""
    with ExitStack() as stack:
        nodes = [stack.enter_context(_node(directory / str(i))) for i in range(3 + replicas)]
        for i, (first, last) in enumerate([(0, 5460), (5461, 10922), (10923, 16383)]):
            ask(nodes[i], "CLUSTER", "ADDSLOTSRANGE", first, last)
            ask(nodes[i], "CLUSTER", "SET-CONFIG-EPOCH", i + 1)
        for i, node in enumerate(nodes):
            for other in nodes[:i]:
                ask(node, "CLUSTER", "MEET", "127.0.0.1", other.port, other.bus_port)
        _until_all_say(nodes, ("CLUSTER", "INFO"), "cluster_state:ok")
        for replica in nodes[3:]:
            ask(replica, "CLUSTER", "REPLICATE", nodes[0].name)
            _until_all_say([replica], ("INFO",), "master_link_status:up")
            _until_all_say(nodes, ("CLUSTER", "NODES"), f"slave {nodes[0].name}")
        yield nodes


@contextmanager
def _node(directory):
    directory.mkdir()
    bus_port = free_port()
    options = (
        f"--cluster-enabled yes --cluster-port {bus_port} --cluster-node-timeout 1500 "
        "--repl-diskless-sync-delay 0 --shutdown-timeout 0"
    )
    with redis_server(directory, *options.split()) as node:
        node.bus_port, node.name = bus_port, ask(node, "CLUSTER", "MYID")
        yield node


def _until_all_say(nodes, command, text):
    wait_for(lambda: all(text in ask(node, *command) for node in nodes), text)
