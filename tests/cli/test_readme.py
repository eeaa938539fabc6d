"""Every command in the README and the modelling pages runs, in order, in a folder with the examples."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# These make the environment that the tests run in; .ci/run exercises them.
SET_UP = re.compile(r"(\S*/)?(make|pip|git clone|python3? -m (pip|venv)|source|\.|cd) ")


def commands(markdown):
    for language, block in re.findall(r"^```(sh|console)\n(.*?)^```", markdown, re.M | re.S):
        for line in block.replace("\\\n", " ").splitlines():
            if line.startswith("$ ") or (language == "sh" and line.strip() and not line.startswith("#")):
                yield line.removeprefix("$ ")


@pytest.mark.parametrize("page", ["README.md", "docs/modelling.md", "docs/rules.md"])
def test_the_commands_run(tmp_path, page):
    if page == "docs/modelling.md" and not shutil.which("glpsol"):
        pytest.skip("glpsol is not installed")
    for folder in ("data", "templates"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    (tmp_path / ".venv").symlink_to(sys.prefix)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    shown = [line for line in commands((ROOT / page).read_text("utf-8")) if not SET_UP.match(line)]
    assert shown
    for line in shown:
        result = subprocess.run(
            ["sh", "-c", line], cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True
        )
        assert result.returncode == 0, f"{line}\n{result.stderr}"
