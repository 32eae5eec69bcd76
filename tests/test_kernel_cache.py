import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import textons

CALLER = """
from textons._core.jit import kernel
from textons._kernels.callee import answer

@kernel
def ask(offset):
    return answer() + offset
"""
CALLEE = """
from textons._core.jit import kernel

@kernel
def answer():
    return {}
"""
ASK = "from textons._kernels.caller import ask; print(ask(0), len(ask.stats.cache_hits))"


def python(script, **variables):
    env = {key: value for key, value in os.environ.items() if not key.startswith("NUMBA_")}
    command = [sys.executable, "-B", "-c", script]
    return subprocess.check_output(command, env=env | variables, text=True).split()


def test_the_cache_is_used_until_a_callee_changes_or_a_file_is_damaged(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    copy = shutil.copytree(Path(textons.__file__).parent, tmp_path / "textons", ignore=ignored)
    kernels = copy / "_kernels"
    (kernels / "caller.py").write_text(CALLER)

    def answer_and_hits():
        return list(map(int, python(ASK, PYTHONPATH=str(tmp_path))))

    (kernels / "callee.py").write_text(CALLEE.format(1))
    assert [answer_and_hits(), answer_and_hits()] == [[1, 0], [1, 1]]
    (kernels / "callee.py").write_text(CALLEE.format(2))
    assert answer_and_hits() == [2, 0]

    (callee, caller) = sorted((kernels / "__pycache__").iterdir())
    callee.write_bytes(b"")
    content = bytearray(caller.read_bytes())
    content[len(content) // 4] ^= 1
    caller.write_bytes(content)
    assert [answer_and_hits(), answer_and_hits()] == [[2, 0], [2, 1]]

    # As on a full disk, the entry cannot be written.
    caller.unlink()
    caller.mkdir()
    assert answer_and_hits() == [2, 0]


@pytest.mark.parametrize(
    ("variables", "width"),
    [
        ({"NUMBA_CPU_NAME": "generic"}, "16"),
        ({"NUMBA_CPU_FEATURES": "+avx2,-avx512f"}, "16"),
        ({"NUMBA_CPU_FEATURES": "+avx2,+avx512f"}, "32"),
    ],
)
def test_the_vector_width_follows_the_target(variables, width):
    assert python("from textons._kernels.simd import WIDE; print(WIDE)", **variables) == [width]
