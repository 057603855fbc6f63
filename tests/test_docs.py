"""The docs' snippets run, their commands exist, and their links lead somewhere."""

import json
import re
import shlex
import shutil
import subprocess
import sys
import tomllib

import pytest
import typer

from linkadapt.cli import app
from linkadapt.sim import catalog
from tests.support import COMMAND, ROOT, environment, linkadapt, need

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def blocks(page, language=r"\w*"):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    return [text for label, text in found if re.fullmatch(language, label)]


def pages(language=None):
    chosen = [page for page in PAGES if language is None or blocks(page, language)]
    return pytest.mark.parametrize("page", chosen, ids=lambda page: page.name)


@pages()
def test_links_lead_to_files_and_headings(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pages(r"\w*")
def test_commands_use_options_that_exist(page):
    for line in "".join(blocks(page)).replace("\\\n", "").splitlines():
        if line.startswith("linkadapt "):
            command, words = typer.main.get_command(app), shlex.split(line, comments=True)[1:]
            while hasattr(command, "commands"):
                command = command.commands[words.pop(0)]
            known = {name for parameter in command.params for name in parameter.opts}
            assert {word for word in words if word.startswith("--")} <= known, line


@pages("python")
def test_python_snippets_run(page, controller_url, tmp_path):
    script = "\n".join(blocks(page, "python")).replace("http://127.0.0.1:8000", controller_url)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    if "results/my-run" in script:
        (tmp_path / "results/my-run").mkdir(parents=True)
        shutil.copy(ROOT / "tests/study/stored/format-1/summary.csv", tmp_path / "results/my-run")
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=environment(), capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()


@pages("toml")
def test_scenario_snippets_are_valid(page):
    for data in map(tomllib.loads, blocks(page, "toml")):
        if "channel" in data:
            assert catalog.from_data(data, page.name).channel.kind == data["channel"]["kind"]


def test_the_readme_calls_work(controller_url):
    need(shutil.which("curl"), "needs curl on PATH")
    (calls,) = [text for text in blocks(ROOT / "README.md") if "/decide" in text]
    script = calls.replace("localhost:8000", controller_url)
    replies = subprocess.check_output(["bash", "-ec", script], env=environment(), text=True)
    assert json.loads(replies.splitlines()[-1]) == {"status": "applied"}


def test_the_scenarios_page_works(tmp_path):
    page = ROOT / "docs/scenarios.md"
    script = blocks(page, "sh")[0].replace("linkadapt", shlex.join(COMMAND))
    subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=environment(), check=True)
    (tmp_path / "corridor.toml").write_text(blocks(page, "toml")[0])
    assert "goodput" in linkadapt("run", "corridor.toml", cwd=tmp_path).stdout
