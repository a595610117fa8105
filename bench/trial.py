"""One measurement of one tool with one seed, and the running of its commands."""
import contextlib
import dataclasses
import os
import pathlib
import re
import subprocess
import sys
import typing

Figures = dict[str, typing.Any]

MEMORY_INTERVAL = 2  # seconds


@dataclasses.dataclass
class Trial:
    build: pathlib.Path
    kernel: pathlib.Path  # the folder with bzImage and vmlinux
    folder: pathlib.Path  # the trial's own
    cache: pathlib.Path  # for snapshots, if the boot is no part of the measurement
    seconds: int
    seed: int
    cpu: int


@dataclasses.dataclass
class Finished:
    output: str
    memory_mib: float  # the peak
    cpu_percent: float  # of one core


def memory_kib(pid: int) -> int:
    """The proportional set size of a process and its descendants."""
    total = 0
    with contextlib.suppress(OSError):  # it may end at any moment
        process = pathlib.Path(f"/proc/{pid}")
        rollup = (process / "smaps_rollup").read_text()
        total += sum(int(size) for size in re.findall(r"^Pss: +(\d+)", rollup, re.M))
        for children in process.glob("task/*/children"):
            total += sum(memory_kib(int(child)) for child in children.read_text().split())
    return total


def execute(trial: Trial, *command: object, cpus: str = "", worst_status: int = 0) -> Finished:
    """Run a command on the trial's core, or on @cpus. Its messages go to the trial's log."""
    words = ["setpriv", "--pdeathsig", "TERM", "taskset", "-c", cpus or str(trial.cpu)]
    words += map(str, command)
    environment = os.environ | {"XDG_CACHE_HOME": str(trial.cache)}
    output, log = trial.folder / "output", trial.folder / "log"
    peak, before = 0, os.times()
    with output.open("w") as out, log.open("a") as messages:
        with subprocess.Popen(words, stdout=out, stderr=messages, env=environment) as process:
            while process.returncode is None:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(MEMORY_INTERVAL)
                peak = max(peak, memory_kib(process.pid))
    if not 0 <= process.returncode <= worst_status:
        sys.exit(f"{command[0]} ended with status {process.returncode}; see {log} and {output}")
    after = os.times()
    cpu_seconds = sum(after[2:4]) - sum(before[2:4])  # the children's user and system time
    share = cpu_seconds / (after.elapsed - before.elapsed)
    return Finished(output.read_text(errors="replace"), peak / 1024, 100 * share)
