"""The arm64 release, under emulation, gives the very same results as the amd64 one."""

import csv
import json
import math
import random
import re
from collections.abc import Callable
from pathlib import Path

import pytest

from emulation import PACKAGED, command_for, needs_arm64
from expected import HALF_A_CORE_AND_1GI, target_for
from release_files import output_of, unpack_tarball
from testbed.demo.trace import COLUMNS
from testbed.units import DAY, GI, HOUR, MI, MINUTE

pytestmark = needs_arm64

START = 1717200000
# A name's bytes above 127 are negative where char is signed. Its letters are two columns wide.
WIDE_NAME = "商店"

# From an architecture and arguments to standard output.
Snug = Callable[..., str]


@pytest.fixture(scope="module")
def tarballs(dist: Path, tmp_path_factory: pytest.TempPathFactory) -> dict[str, Path]:
    return {each: unpack_tarball(dist, each, tmp_path_factory.mktemp(each)) for each in PACKAGED}


@pytest.fixture(scope="module")
def snug(tarballs: dict[str, Path]) -> Snug:
    def run(architecture: str, *args: str) -> str:
        command = command_for(architecture, tarballs[architecture] / "bin/snug")
        return output_of(*command, *args, env={}, timeout=300)

    return run


@pytest.fixture(scope="module")
def trace(tmp_path_factory: pytest.TempPathFactory) -> str:
    """The flag for nine days of one steady workload and several noisy ones."""
    noise = random.Random(1)
    loads: dict[str, Callable[[int], float]] = {
        "wave": lambda second: 1.1 - math.cos(math.tau * second / DAY),
        "growing": lambda second: 0.2 + second / (3 * DAY),
        "nightly": lambda second: 3 if second % DAY < 2 * HOUR else 0.1,
        WIDE_NAME: lambda _: noise.paretovariate(3),
    }
    path = tmp_path_factory.mktemp("trace") / "usage.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = csv.writer(file)
        rows.writerow(COLUMNS)
        for second in range(0, 9 * DAY, 5 * MINUTE):
            rows.writerow([START + second, "shop", "steady", "steady-0", "app", 0.5, GI])
            for name, load in loads.items():
                for pod in (f"{name}-0", f"{name}-1"):
                    cores = load(second) * noise.uniform(0.7, 1.3)
                    memory = int((300 + 500 * load(second)) * noise.uniform(0.9, 1) * MI)
                    rows.writerow([START + second, "shop", name, pod, "app", cores, memory])
    return f"--trace={path}"


def test_classic_gives_upstreams_values(snug: Snug, trace: str) -> None:
    output = snug("arm64", "recommend", trace, "--policy=classic", "--workload=steady", "-o=json")
    (workload,) = json.loads(output)["workloads"]
    assert workload["containers"][0]["target"] == HALF_A_CORE_AND_1GI

    advice = snug("arm64", "backtest", trace, "--policy=classic", "--emit=-")
    steady = [row for row in csv.DictReader(advice.splitlines()) if row["workload"] == "steady"]
    targets = {(row["cpu_target"], row["memory_target"]) for row in steady}
    assert targets == {("0.587", str(target_for(GI)))}


@pytest.mark.parametrize("policy", ["classic", "adaptive"])
@pytest.mark.parametrize(
    "command", ["recommend", "recommend -o=json", "backtest -o=json", "backtest --emit=-"]
)
def test_results_equal_amd64s(snug: Snug, trace: str, command: str, policy: str) -> None:
    args = [*command.split(), trace, f"--policy={policy}"]
    expected = snug("amd64", *args)
    assert all(name in expected for name in ("steady", "wave", "growing", "nightly", WIDE_NAME))
    assert snug("arm64", *args).splitlines() == expected.splitlines()


def test_no_product_is_added_unrounded(tarballs: dict[str, Path]) -> None:
    """A fused multiply-add changes only a last bit, which few traces would bring to light."""
    for program in ("bin/snug", "lib/libsnug_grpc.so"):
        code = output_of("llvm-objdump", "-d", "--no-show-raw-insn", tarballs["arm64"] / program)
        instructions = set(re.findall(r"^ *\w+: +\t(\w+)", code, re.MULTILINE))
        assert "ret" in instructions
        assert instructions & {"fmadd", "fmsub", "fnmadd", "fnmsub", "fmla", "fmls"} == set()


def test_it_loads_on_kernels_with_64_kib_pages(tarballs: dict[str, Path]) -> None:
    root = tarballs["arm64"]
    for file in [root / "bin/snug", *root.glob("lib/*")]:
        headers = output_of("llvm-readelf", "--program-headers", file)
        segments = re.findall(r"^ *LOAD +(\w+) (\w+) .* (\w+)$", headers, re.MULTILINE)
        assert segments, file
        for offset, address, alignment in ((int(n, 16) for n in each) for each in segments):
            assert (alignment % 65536, (address - offset) % 65536) == (0, 0), file
