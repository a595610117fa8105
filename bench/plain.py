"""The limit: what generated programs cost under perfidy, against their calls in a plain C loop."""
import concurrent.futures
import dataclasses
import json
import pathlib
import re
import statistics
import sys

import sites
from trial import Figures, Trial, execute

PROGRAMS = 100
ROUNDS = 8
GUEST_SECONDS = 3600

TREE = pathlib.Path(__file__).resolve().parent.parent
WAIT_FOR = "static void wait_for(struct actor *actor)\n{"
PREAMBLE = re.compile(r"(?<=\tcase 0:\n).*?(?=\t\t/\*)", re.S)


def split_preamble(preamble: re.Match[str]) -> str:
    """Keep out of the rounds what perfidy's guest too does only once."""
    statements = preamble[0].replace("ON(a0,", "HERE(a0,").split(";")
    each_round = [s for s in statements if re.match(r"\s*(event|stack)_map =", s)]
    once = [s for s in statements if s not in each_round]
    return ";".join([*once, "break;\n\tcase STEPS:", *each_round, "\n"])


def write_loop(reproducer: pathlib.Path, loop_is_a0: bool) -> pathlib.Path:
    """Rework a program's C for bench/limit/loop.inc."""
    text, found = PREAMBLE.subn(split_preamble, reproducer.read_text(), count=1)
    if not found:
        sys.exit(f"{reproducer}: cannot find where the steps begin")
    text = re.sub(r"ON\(a\d, inspect\(a\d->copies\)\)", "", text)  # it only observes
    if loop_is_a0:
        # Among equal real-time priorities, a yield is the cheapest way to let an actor run.
        text = text.replace("ON(a0,", "HERE(a0,").replace(WAIT_FOR, WAIT_FOR + "sched_yield();")
    reproducer.write_text(text)

    rings = re.findall(r"^static struct ring (\w+)", text, re.M)
    macros = {
        "REPRODUCER": f'"{reproducer.name}"',
        "NUMBER": reproducer.stem,
        "LOOP_IS_A0": int(loop_is_a0),
        "RESET": " ".join(f"if ({ring}.page) drop_ring({ring});" for ring in rings),
        "drop_ring(ring)": "({ munmap(ring.page, PAGE + ring.size); ring.page = NULL; })",
        "UNDO": "undo()" if "void undo(" in text else "",
    }
    loop = reproducer.with_name(f"loop{reproducer.name}")
    defines = "".join(f"#define {name} {value}\n" for name, value in macros.items())
    loop.write_text(f'{defines}#include "bench/limit/loop.inc"\n')
    return loop


def sample(trial: Trial, name: str, rounds: int) -> list[Figures]:
    """A row for each clean program of the seed. Their C goes to the folder @name."""
    trial = dataclasses.replace(trial, folder=trial.folder / name)
    trial.folder.mkdir()
    output = execute(trial, trial.build / "bench-sample", trial.kernel / "bzImage", trial.folder,
                     trial.seed, PROGRAMS, rounds).output
    return [json.loads(line) for line in output.splitlines()]


def build_driver(trial: Trial) -> pathlib.Path:
    driver, folder = trial.folder / "driver", trial.folder / "programs"
    loops = [write_loop(folder / f"{row['number']}.c", row["leaves_a0_intact"])
             for row in sample(trial, folder.name, rounds=1)]
    execute(trial, "cc", "-static", "-s", "-pipe", "-I", TREE, "-I", folder,
            TREE / "bench/limit/driver.c", *loops, "-o", driver)
    return driver


def time_loops(trial: Trial, driver: pathlib.Path) -> dict[int, float]:
    """Seconds for one round of each loop whose steps all ended as they did under perfidy."""
    laps = trial.folder / "laps"
    qemu = sites.qemu_with(f"{trial.build}/bench-stopwatch.so,out={laps}", trial.folder)
    output = execute(trial, trial.build / "bench-standalone", trial.kernel / "bzImage", qemu,
                     "exact", GUEST_SECONDS, driver, ROUNDS).output
    finished = re.findall(r"^loop (\d+) 0$", output, re.M)
    times = laps.read_text().split()
    return {int(n): float(time) / ROUNDS for n, time in zip(finished, times, strict=True)}


def limit(trial: Trial) -> Figures:
    """The two sides share one CPU at one time, so a change in its speed falls on both."""
    driver = build_driver(trial)
    with concurrent.futures.ThreadPoolExecutor() as pool:
        looping = pool.submit(time_loops, trial, driver)
        rows, plain = sample(trial, "timed", ROUNDS), looping.result()
    rows = [row | {"plain": plain[row["number"]]} for row in rows if row["number"] in plain]
    if len(rows) < PROGRAMS / 2:
        sys.exit(f"only {len(rows)} of {PROGRAMS} programs could be compared; see {trial.folder}")
    (trial.folder / "programs.json").write_text(json.dumps(rows, indent=1))

    perfidy_ms = 1000 * statistics.mean(row["seconds"] for row in rows)
    plain_ms = 1000 * statistics.mean(row["plain"] for row in rows)
    return {
        "drawn": PROGRAMS,
        "compared": len(rows),
        "without_fork": sum(row["leaves_a0_intact"] for row in rows),
        "perfidy_ms": perfidy_ms,
        "plain_ms": plain_ms,
        "ratio": perfidy_ms / plain_ms,
        "median_ratio": statistics.median(row["seconds"] / row["plain"] for row in rows),
    }
