import shutil
import subprocess
import sys

from tests.support import ROOT

CALLEE = "from linkadapt.jit import kernel\n@kernel\ndef value():\n    return {}\n"
CALLER = """from linkadapt.jit import kernel
from linkadapt.callee import value
@kernel
def twice():
    return 2 * value()
"""
SCRIPT = "from linkadapt.caller import twice; print(twice(), len(twice.stats.cache_hits))"


def test_a_kernel_is_cached_until_a_callee_in_another_file_changes(tmp_path):
    package = tmp_path / "linkadapt"
    package.mkdir()
    shutil.copy(ROOT / "services/linkadapt/jit.py", package)
    (package / "__init__.py").touch()
    (package / "caller.py").write_text(CALLER)

    def result_and_hits(value):
        (package / "callee.py").write_text(CALLEE.format(value))
        return subprocess.check_output([sys.executable, "-c", SCRIPT], cwd=tmp_path).split()

    assert [result_and_hits(value) for value in (1, 1, 21)] == [
        [b"2", b"0"],
        [b"2", b"1"],
        [b"42", b"0"],
    ]
