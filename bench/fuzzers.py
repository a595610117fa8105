"""The trials of whole fuzzers."""
import dataclasses
import json
import os
import pathlib
import re
import statistics
import sys

import sites
from trial import Figures, Trial, execute

# Of the sets that were tried, this reaches most. With ioctl, trinity is several times slower.
TRINITY_CALLS = "perf_event_open bpf mmap read".split()
TRINITY_FLAGS = "-q -l off -a 64 -C 4 --stats --enable-fds=perf,bpf".split()
TRINITY_SPARE_SECONDS = 30

LONGEST_WORKERS_TURN = 30  # seconds


def metered(trial: Trial) -> tuple[Trial, pathlib.Path]:
    """With a cache of its own, every fuzzer's guest boots under the meter."""
    qemu = sites.wrap(trial.kernel / "vmlinux", trial.folder)
    return dataclasses.replace(trial, cache=trial.folder / "cache"), qemu


def campaign(trial: Trial, name: str, *flags: object, cpus: str = "") -> Figures:
    finished = execute(
        trial, trial.build / "perfidy", "fuzz", "--json", "-o", trial.folder / name,
        "--kernel", trial.kernel / "bzImage", "--time", trial.seconds, "--seed", trial.seed,
        *flags, cpus=cpus, worst_status=1,
    )
    status = json.loads(finished.output)
    return {
        "programs_per_second": status["runs"] / status["seconds"],
        "calls_per_second": status["syscalls"] / status["seconds"],
        "opens_per_second": status["opens_succeeded"] / status["seconds"],
        "memory_mib": finished.memory_mib,
        "cpu_percent": finished.cpu_percent,
        "new_findings": status["new_findings"],
    }


def perfidy(trial: Trial, *flags: str) -> Figures:
    trial, qemu = metered(trial)
    return campaign(trial, "campaign", "--qemu", qemu, *flags)


def trinity(trial: Trial) -> Figures:
    """It needs no instruction counting, so it gets QEMU's faster, free-running mode."""
    trial, qemu = metered(trial)
    finished = execute(
        trial, trial.build / "bench-standalone", trial.kernel / "bzImage", qemu, "tcg",
        trial.seconds + TRINITY_SPARE_SECONDS, trial.build / "bench-trinity", trial.seconds,
        trial.seed, *TRINITY_FLAGS, *(f"-c{call}" for call in TRINITY_CALLS),
    )
    starts = finished.output.count("starting trinity")

    def rate(pattern: str) -> float | None:
        """None unless each start of trinity printed its count."""
        counts = re.findall(pattern, finished.output, re.M)
        return sum(map(int, counts)) / trial.seconds if len(counts) == starts else None

    return {
        "programs_per_second": None,
        "calls_per_second": rate(r"Ran (\d+) syscalls"),
        "opens_per_second": rate(r"^perf_event_open: \(attempted:\d+\. success:(\d+)"),
        "memory_mib": finished.memory_mib,
        "cpu_percent": finished.cpu_percent,
        "starts": starts,
    }


def workers(trial: Trial) -> Figures:
    """One worker on one core and two on two, by turns, as a CPU's speed may drift."""
    others = os.sched_getaffinity(0) - {trial.cpu}
    if not others:
        sys.exit("two workers need two CPUs; leave out the tool \"workers\"")
    trial = dataclasses.replace(trial, seconds=min(trial.seconds, LONGEST_WORKERS_TURN))

    def rate(name: str, jobs: int) -> float:
        cpus = ",".join(map(str, [trial.cpu, min(others)][:jobs]))
        figures = campaign(trial, name, "--jobs", jobs, "--no-minimize", cpus=cpus)
        return float(figures["programs_per_second"])

    rate("warm-up", 2)  # a kernel's first campaign also runs the witnesses of known defects
    rates: dict[int, list[float]] = {1: [], 2: []}
    for turn, jobs in enumerate([1, 2, 2, 1]):
        rates[jobs].append(rate(f"turn-{turn}", jobs))
    one, two = statistics.fmean(rates[1]), statistics.fmean(rates[2])
    return {"seconds": trial.seconds, "one_worker": one, "two_workers": two, "ratio": two / one}
