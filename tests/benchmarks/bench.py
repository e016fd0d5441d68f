"""What a file of rows may ask for: our timings, the peers' timings, and a row of the table."""
import functools
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PEERS = ROOT / "tests/benchmarks/peers"
WORK = Path(os.environ.get("SOJOURN_BENCHMARK_DIR", ROOT / "build-benchmarks")).resolve()
FLAGS = {"default": "-DSOJOURN_NATIVE=OFF", "native": "-DSOJOURN_NATIVE=ON"}
ENVIRONMENT = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"} | {
    f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")}


@dataclass
class Timing:
    """Our seconds under each set of flags; the peak memory; a benchmark's counters or a run's JSON."""
    default: float
    native: float
    megabytes: float
    values: dict = field(default_factory=dict)

    def __getitem__(self, name):
        return self.values[name]

    def __truediv__(self, count):
        return Timing(self.default / count, self.native / count, self.megabytes, self.values)


def execute(command, watch_memory=True):
    """The standard output, CPU seconds and peak megabytes (or 0) of a command."""
    # A child of this process would inherit its peak memory, so GNU time stands between them. Its own millisecond counts too.
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err, tempfile.NamedTemporaryFile("r") as peak:
        watcher = ["time", "-f", "%M", "-o", peak.name] if watch_memory else []
        process = subprocess.Popen([*watcher, *map(str, command)], stdout=out, stderr=err, env=ENVIRONMENT, cwd=WORK)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        if process.returncode != 0:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{err.read()}")
        return out.read(), usage.ru_utime + usage.ru_stime, int(peak.read() or 0) / 1024


@functools.cache
def interpreter(language, package):
    """The first interpreter that has the package, and the package's version."""
    if language == "R":
        variable, usual, ask = "SOJOURN_RSCRIPT", "Rscript", ["-e", f"cat(format(packageVersion('{package}')))"]
    else:
        variable, usual = "SOJOURN_PYTHON", "python3"
        ask = ["-c", f"import importlib.metadata as m; print(m.version('{package}'))"]
    for program in filter(None, map(shutil.which, [*os.environ.get(variable, "").split(":"), usual])):
        answer = subprocess.run([program, *ask], capture_output=True, text=True, check=False)
        if answer.returncode == 0:
            return program, answer.stdout.strip()
    sys.exit(f"No {usual} has {package}. Install it as docs/performance.md says, and set {variable}.")


def duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9)):
        if seconds >= size or unit == "ns":
            return f"{float(f'{seconds / size:.3g}'):g} {unit}"


def times(ratio):
    return f"{ratio:,.0f}×" if ratio >= 10 else f"{ratio:.2g}×"


def machine():
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    compiler = execute([os.environ.get("CXX", "c++"), "--version"])[0].splitlines()[0]
    return f"{processor[1] if processor else os.uname().machine}, {os.cpu_count()} cores; {compiler}, `-O2`."


class Bench:
    def __init__(self, keep_peers=False, programs=None):
        self.keep_peers = keep_peers
        self.folders = [programs.resolve()] if programs else [WORK / flags / "bin" for flags in FLAGS]
        WORK.mkdir(parents=True, exist_ok=True)

    @staticmethod
    def build(flags):
        script = """source tests/support/setup.sh; need "${build_packages[@]}" libbenchmark-dev time
                    configure "$1" "$2" -DSOJOURN_BUILD_BENCHMARKS=ON -DSOJOURN_BUILD_TESTS=OFF -DSOJOURN_BUILD_EXAMPLES=OFF
                    cmake --build "$1" --target benchmarks cli"""
        subprocess.run(["bash", "-ec", script, "build", WORK / flags, FLAGS[flags]], cwd=ROOT, check=True)

    @staticmethod
    def path(name):
        """A file of the repository."""
        return ROOT / name

    @staticmethod
    def scratch(name):
        """A place for a generated input."""
        return WORK / name

    def ours(self, name, clock="cpu_time", **variables):
        """One Google Benchmark, in a process of its own, with any environment variables given."""
        def once(folder):
            exact = re.sub(r"[][().*+?^$|{}\\]", r"\\\g<0>", name)
            out, _, megabytes = execute(["env", *(f"{k}={v}" for k, v in variables.items()), folder / "benchmarks",
                                         f"--benchmark_filter=^{exact}(/[a-z_]+(_time|ations)(:[0-9.]+)?)*$",
                                         "--benchmark_format=json"])
            results = json.loads(out)["benchmarks"] if out else []
            if len(results) != 1 or results[0].get("error_occurred"):
                sys.exit(f"There should be one benchmark called {name}, but there are {results}")
            unit = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1}[results[0]["time_unit"]]
            return results[0][clock] * unit, megabytes, results[0]

        def best(folder):
            """A virtual machine can be slow to hand over fresh memory, so a large job runs three times."""
            runs = [once(folder)]
            if runs[0][1] > 200:
                runs += [once(folder), once(folder)]
            return min(runs, key=lambda run: run[0])
        return self._under_each_flags(best)

    def command(self, *arguments):
        """The command line on one thread, reading included: the best of three runs."""
        def once(folder):
            runs = [execute([folder / "sojourn", *arguments, "--json", "--threads", "1"], watch_memory=run == 0) for run in range(3)]
            out, _, megabytes = runs[0]
            return min(run[1] for run in runs), megabytes, json.loads(out)
        return self._under_each_flags(once)

    def _under_each_flags(self, once):
        runs = [once(folder) for folder in self.folders]
        return Timing(runs[0][0], runs[-1][0], max(run[1] for run in runs), runs[-1][2])

    def r(self, package, script, *arguments):
        """The JSON that an R script of peers/ prints. `package` chooses the interpreter."""
        return self._peer([interpreter("R", package)[0], PEERS / script, *arguments])

    def python(self, package, script, *arguments):
        return self._peer([interpreter("Python", package)[0], PEERS / script, *arguments])

    @staticmethod
    def r_version(package):
        return f"{package} {interpreter('R', package)[1]}"

    @staticmethod
    def python_version(package):
        return f"{package} {interpreter('Python', package)[1]}"

    def yardstick(self):
        """The CPU seconds of a fixed job in R, by which times recorded elsewhere are rescaled."""
        job = "x <- seq(1e-3, 10, length.out = 1e7); cat(min(replicate(2, sum(system.time(sum(dgamma(x, 3, 2)))[1:2]))))"
        return self._peer([interpreter("R", "base")[0], "-e", job])

    def _peer(self, command):
        saved = WORK / f"peer-{hashlib.sha1(repr(command).encode()).hexdigest()}.json"
        if not (self.keep_peers and saved.exists()):
            saved.write_text(execute(command)[0].strip() or "null")
        return json.loads(saved.read_text())

    @staticmethod
    def row(work, ours, accuracy="", peer="", seconds=None, ratio=None, under=None, megabytes=None):
        """`peer` took `seconds`. The targets: a least `ratio`, or `under` so many seconds or `megabytes`."""
        goals = []  # each with whether it is met under the default and the native flags
        if ratio:
            goals.append((f"{ratio:g}×", [seconds / time >= ratio for time in (ours.default, ours.native)]))
        if under:
            goals.append((duration(under), [time < under for time in (ours.default, ours.native)]))
        if megabytes:
            goals.append((f"{megabytes} MB", [ours.megabytes < megabytes] * 2))
        verdicts = {(True, True): "", (False, True): " (native only)", (True, False): " (default only)",
                    (False, False): " **missed**"}
        gain = f"{times(seconds / ours.default)} / {times(seconds / ours.native)}" if seconds else ""
        if seconds and seconds < max(ours.default, ours.native):
            gain += " **slower**"
        cells = [work, accuracy, duration(ours.default), duration(ours.native), peer,
                 duration(seconds) if seconds else "", gain,
                 ", ".join(goal + verdicts[tuple(met)] for goal, met in goals), f"{ours.megabytes:.0f} MB"]
        return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"
