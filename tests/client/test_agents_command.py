import csv
import json

import pytest
from typer.testing import CliRunner

from linkadapt.cli.agents import app
from linkadapt.client import Client
from linkadapt.errors import InputError
from tests.durability.ledger import decide, make_agent, statuses, updates
from tests.support import service


@pytest.fixture
def agents(controller_url):
    def run(*arguments, url=controller_url, **options):
        arguments = [*map(str, arguments), "--controller", url]
        return CliRunner().invoke(app, arguments, catch_exceptions=False, **options).stdout

    return run


@pytest.fixture
def client(controller_url):
    with Client(controller_url) as client:
        make_agent(client, "cli-a")
        statuses(client, decide(client, "cli-a", range(5)))
        yield client
        client.delete_agent("cli-a")


def test_an_agent_is_listed_shown_and_tabled(agents, client):
    (line,) = (line for line in agents("list").splitlines() if "cli-a" in line)
    assert line.split() == ["cli-a", "qlearning", "learning", "5", "5", "5", "0.000"]
    assert json.loads(agents("show", "cli-a")) == client.get_agent("cli-a")
    assert {row["mcs"] for row in csv.DictReader(agents("table", "cli-a").splitlines())} == {"10"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_export_is_imported_however_a_shell_saved_it(agents, client, tmp_path, encoding):
    (tmp_path / "a.json").write_text(agents("export", "cli-a"), encoding)
    agents("import", f"cli-{encoding}", tmp_path / "a.json")
    assert updates(client, f"cli-{encoding}") == 5


def test_an_agent_moves_from_sqlite_to_redis_and_back(agents, client, redis_url, controller_url):
    with service("controller", env={"REDIS_URL": redis_url}) as other:
        agents("clone", "cli-a", "moved", "--to", other.url)
        agents("clone", "moved", "cli-back", "--to", controller_url, url=other.url)
    assert client.export_agent("cli-back") == client.export_agent("cli-a")


def test_nothing_is_overwritten_or_deleted_unasked(agents, client, tmp_path):
    out = tmp_path / "a.json"
    out.write_text("mine")
    with pytest.raises(InputError, match="already exists"):
        agents("export", "cli-a", "--out", out)
    with pytest.raises(InputError, match="not the JSON"):
        agents("import", "cli-b", out)
    agents("clone", "cli-a", "cli-b")
    agents("delete", "cli-b", input="n\n")
    assert updates(client, "cli-b") == 5
    agents("delete", "cli-b", "--yes")
    assert "cli-b" not in [agent["name"] for agent in client.agents()]
