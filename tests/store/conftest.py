import pytest

from tests.store.cluster import ask, cluster
from tests.support import wait_for


@pytest.fixture(scope="package")
def _cluster(tmp_path_factory):
    with cluster(tmp_path_factory.mktemp("cluster")) as nodes:
        yield nodes


@pytest.fixture
def nodes(_cluster):
    for node in _cluster:
        wait_for(lambda n=node: "cluster_state:ok" in ask(n, "CLUSTER", "INFO"), "the cluster")
        ask(node, "FLUSHALL")
    return _cluster
