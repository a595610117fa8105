"""The figures of finished trials, as JSON, tables and a plot."""
import bisect
import json
import pathlib
import statistics

import sites
from trial import Figures

VERSION = 1
MARK = 3460  # the sites that perf_fuzzer 0.32 reached in 300 s
PLOT_POINTS = 300

FUZZERS = {
    "libfuzzer": ("perfidy, libFuzzer", "#0072b2"),
    "afl": ("perfidy, AFL++", "#009e73"),
    "no-feedback": ("perfidy, no feedback", "#e69f00"),
    "trinity": ("trinity", "#cc3311"),
}

# Rows of tables: the key, the label, and the digits after the point.
Row = tuple[str, str, int]
FUZZER_ROWS = [
    ("total", "Sites in total", 0),
    ("kernel/events", "Sites in kernel/events", 0),
    ("seconds_to_mark", f"Seconds to pass {MARK:,} sites", 1),
    ("programs_per_second", "Programs/s", 1),
    ("calls_per_second", "Calls/s", 0),
    ("opens_per_second", "Successful opens/s", 1),
    ("memory_mib", "Peak memory, MiB", 0),
    ("cpu_percent", "Share of the core used, %", 0),
    ("seconds", "Seconds that the rates cover", 0),
]
OTHER_ROWS = {
    "limit": [
        ("drawn", "Programs generated", 0),
        ("compared", "Programs compared", 0),
        ("without_fork", "of which the loop itself is a0", 0),
        ("perfidy_ms", "ms a program under perfidy", 2),
        ("plain_ms", "ms a program in the plain loop", 2),
        ("ratio", "Ratio of those means", 2),
        ("median_ratio", "Median of the programs' ratios", 2),
    ],
    "workers": [
        ("seconds", "Seconds of each campaign", 0),
        ("one_worker", "Programs/s of one worker", 1),
        ("two_workers", "Programs/s of two", 1),
        ("ratio", "Ratio", 2),
    ],
}


def with_coverage(run: Figures, seconds: int) -> Figures:
    """Put the coverage within @seconds of the boot in place of the times of single sites."""
    times = [seconds * point / PLOT_POINTS for point in range(PLOT_POINTS + 1)]
    arrivals = run["arrivals"]
    curves = {name: [bisect.bisect(arrivals[name], t) for t in times] for name in arrivals}
    passed = curves["total"][-1] > MARK
    return {key: value for key, value in run.items() if key != "arrivals"} | {
        "total": curves["total"][-1],
        "kernel/events": curves["kernel/events"][-1],
        "seconds_to_mark": arrivals["total"][MARK] if passed else None,
        "curves": {"seconds": times} | curves,
    }


def spread(runs: list[Figures], key: str) -> Figures | None:
    """None if any run lacks the figure: the median of the rest would flatter the tool."""
    values = [run[key] for run in runs]
    if None in values:
        return None
    return {"median": statistics.median(values), "min": min(values), "max": max(values)}


def cell(tool: Figures, key: str, digits: int) -> str:
    if not (figure := tool["figures"][key]):
        had = sum(run[key] is not None for run in tool["runs"])
        if key == "seconds_to_mark":
            return f"passed in {had} of {len(tool['runs'])}"
        return "has no programs" if key == "programs_per_second" else "not reported"
    median, low, high = (f"{figure[name]:,.{digits}f}" for name in ("median", "min", "max"))
    return median if low == high else f"{median} ({low} to {high})"


def table(title: str, columns: dict[str, Figures], rows: list[Row]) -> str:
    tools = columns.values()
    lines = [
        [title, *columns],
        ["Seeds", *(", ".join(str(run["seed"]) for run in tool["runs"]) for tool in tools)],
        *([label, *(cell(tool, key, digits) for tool in tools)] for key, label, digits in rows),
    ]
    widths = [max(map(len, column)) for column in zip(*lines)]
    lines.insert(1, ["-" * width for width in widths])
    return "".join(f"| {' | '.join(map(str.ljust, line, widths))} |\n" for line in lines)


def feedback_line(tools: dict[str, Figures]) -> str:
    blind = {run["seed"]: run["total"] for run in tools["no-feedback"]["runs"]}
    runs = [run for run in tools["libfuzzer"]["runs"] if run["seed"] in blind]
    gains = ", ".join(f"{run['total'] - blind[run['seed']]:+} (seed {run['seed']})" for run in runs)
    return f"Sites that libFuzzer's feedback adds: {gains or 'no seed in common'}.\n"


def plot(fuzzers: dict[str, Figures], seconds: int) -> str:
    script = [
        "set terminal svg size 1000,440 font 'sans-serif,13' background 'white'",
        "set multiplot layout 1,2",
        f"set xrange [0:{seconds}]; set yrange [0:*]; set xlabel 'Seconds since the boot began'",
        "set grid; set border 3; set tics nomirror; set offsets 0,0,graph 0.05,0",
        "set key below maxrows 3 Left reverse samplen 2; set bmargin 8",
    ]
    for group, title in ("total", "All perf, probe and BPF tracing"), ("kernel/events",) * 2:
        parts = []
        for number, (name, tool) in enumerate(fuzzers.items()):
            label, colour = FUZZERS[name]
            curves = [run["curves"] for run in tool["runs"]]
            points = zip(curves[0]["seconds"], zip(*(curve[group] for curve in curves)))
            script += [f"$d{number} << END"]
            script += [f"{t} {statistics.median(ys)} {min(ys)} {max(ys)}" for t, ys in points]
            script += ["END"]
            parts += [
                f"$d{number} using 1:3:4 with filledcurves fc '{colour}' "
                "fs transparent solid 0.2 noborder notitle",
                f"$d{number} using 1:2 with lines lc '{colour}' lw 2 title '{label}'",
            ]
        if group == "total":
            parts += [f"{MARK} lc 'black' dt 2 title '{MARK:,} sites'"]
        script += [f"set title '{title}' noenhanced; set ylabel 'KCOV sites: median and range'"]
        script += ["plot " + ", ".join(parts), "unset key"]
    return sites.output("gnuplot", stdin="\n".join([*script, "unset multiplot", ""]))


def write(results: dict[str, list[Figures]], seconds: int, stem: pathlib.Path) -> str:
    """Write @stem.json, .md and .svg, and give the tables."""
    tools: dict[str, Figures] = {}
    for name, runs in results.items():
        runs = [with_coverage(run, seconds) if name in FUZZERS else run for run in runs]
        rows = OTHER_ROWS.get(name, FUZZER_ROWS)
        tools[name] = {"figures": {key: spread(runs, key) for key, _, _ in rows}, "runs": runs}
    document = {"version": VERSION, "seconds": seconds, "mark": MARK, "tools": tools}
    stem.with_suffix(".json").write_text(json.dumps(document) + "\n")

    texts = []
    if fuzzers := {name: tools[name] for name in FUZZERS if name in tools}:
        columns = {FUZZERS[name][0]: tool for name, tool in fuzzers.items()}
        texts += [table(f"{seconds} s on one core", columns, FUZZER_ROWS)]
        stem.with_suffix(".svg").write_text(plot(fuzzers, seconds))
    if "libfuzzer" in tools and "no-feedback" in tools:
        texts += [feedback_line(tools)]
    for name in OTHER_ROWS:
        if name in tools:
            texts += [table(name.title(), {"Median (range)": tools[name]}, OTHER_ROWS[name])]
    stem.with_suffix(".md").write_text("\n".join(texts))
    return "\n".join(texts)
