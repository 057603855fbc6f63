"""Real processes under load are killed, and the Q values show whether anything was lost."""

import socket
from contextlib import ExitStack

import pytest
from redis.crc import key_slot

from linkadapt.client import Client
from tests.durability.ledger import Load, make_agent
from tests.store.cluster import ask, cluster
from tests.support import redis_server, service, wait_for

SYNCED = ("--appendonly", "yes", "--appendfsync", "always")


@pytest.fixture
def start():
    with ExitStack() as stack:
        yield stack.enter_context


def loaded(start, urls, agents=("a",)):
    client = start(Client(urls[-1]))
    for agent in agents:
        make_agent(client, agent)
    return client, Load(urls, agents)


def kill(process):
    process.kill()
    process.wait()


def test_on_redis_duplicates_race_and_killing_redis_or_a_replica_loses_nothing(start, tmp_path):
    redis = start(redis_server(tmp_path, *SYNCED))
    replicas = [start(service("controller", env={"REDIS_URL": redis.url})) for _ in range(2)]
    client, load = loaded(start, [replica.url for replica in replicas])
    with load.running():
        load.advance(800)
        assert load.failed_calls == 0
        for _ in range(3):
            kill(redis)
            redis = start(redis_server(tmp_path, *SYNCED, port=redis.port))
            load.advance()
        kill(replicas[0])
        load.advance()
    load.check(client)


def test_on_sqlite_duplicates_race_and_killing_every_replica_loses_nothing(start, tmp_path):
    env = {"LINKADAPT_DATA_DIR": tmp_path}
    replicas = [start(service("controller", env=env)) for _ in range(2)]
    client, load = loaded(start, [replica.url for replica in replicas])
    with load.running():
        load.advance(800)
        assert load.failed_calls == 0
        kill(replicas[0])
        load.advance()
        kill(replicas[1])
        start(service("controller", env=env, port=replicas[1].port))
        load.advance()
    load.check(client)


def test_workers_share_an_agent_and_do_not_outlive_their_parent(start):
    parent = start(service("controller", "--workers", 2))
    client, load = loaded(start, [parent.url] * 2)
    with load.running():
        load.advance(1600)
    load.check(client)
    assert load.failed_calls == 0
    kill(parent)
    wait_for(lambda: refuses_connections(parent.port), "the workers to end")


def refuses_connections(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) != 0


def test_a_cluster_fails_over_and_keeps_all_that_had_reached_the_replica(start, tmp_path):
    primary, _, _, replica = start(cluster(tmp_path, replicas=1))
    agents = ("b", "c")
    assert [key_slot(agent.encode()) <= 5460 for agent in agents] == [True, False]
    controller = start(service("controller", env={"REDIS_URL": primary.url}))
    client, load = loaded(start, [controller.url] * 2, agents)
    with load.running():
        load.advance()
        # Replication is asynchronous, so hold the load still until the replica has caught up.
        ask(primary, "CLIENT", "PAUSE", 60_000, "WRITE")
        wait_for(lambda: offset(replica) == offset(primary), "replication")
        kill(primary)
        load.advance()
    assert ask(replica, "ROLE")[0] == "master"
    load.check(client)


def offset(node):
    return ask(node, "INFO", "replication").split("master_repl_offset:")[1].split()[0]
