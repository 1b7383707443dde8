import subprocess
import sys

SOURCES = {
    "constants": "FACTOR = 2",
    "helpers": """
from recommender.compilation import kernel_helper
from sample.constants import FACTOR

@kernel_helper
def scale(value):
    return FACTOR * value
""",
    "kernels": """
from recommender.compilation import kernel
from sample.helpers import scale

@kernel()
def compute(value):
    return scale(value) + 1
""",
}
SCRIPT = """
import sys
sys.path.append(sys.argv[1])
from sample.kernels import compute
print(compute(10), "cached" if compute.stats.cache_hits else "compiled")
"""


def test_a_kernel_is_recompiled_only_when_a_helper_or_constant_changes(tmp_path):
    package = tmp_path / "sample"
    package.mkdir()
    for name, source in SOURCES.items():
        (package / f"{name}.py").write_text(source)

    def run_kernel():
        return subprocess.check_output([sys.executable, "-B", "-c", SCRIPT, tmp_path], text=True)

    assert run_kernel() == "21 compiled\n"
    (package / "constants.py").write_text("FACTOR = 2\nUNUSED = 1")
    assert run_kernel() == "21 cached\n"
    (package / "constants.py").write_text("FACTOR = 3")
    assert run_kernel() == "31 compiled\n"
    (package / "helpers.py").write_text(SOURCES["helpers"].replace("*", "+"))
    assert run_kernel() == "14 compiled\n"
