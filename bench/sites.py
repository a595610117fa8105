"""The KCOV sites of the yardstick kernel, and when a guest reached them."""
import collections
import pathlib
import re
import shlex
import subprocess
import sys

CALLEE = "__sanitizer_cov_trace_pc"
SCOPE = re.compile(
    r"kernel/events/\w+\.c$|kernel/kprobes\.c$"
    r"|kernel/trace/(trace_(uprobe|kprobe|event_perf|probe|events_filter)|bpf_trace)\.c$"
    r"|arch/x86/kernel/(kprobes/\w+|uprobes|hw_breakpoint|perf_regs)\.c$"
)


def output(*command: object, stdin: str | None = None) -> str:
    words = [str(word) for word in command]
    return subprocess.run(words, input=stdin, text=True, stdout=subprocess.PIPE, check=True).stdout


def qemu_with(plugin: str, folder: pathlib.Path) -> pathlib.Path:
    """Write a command to be used in place of qemu-system-x86_64."""
    qemu = folder / "qemu"
    qemu.write_text(f'#!/bin/sh\nexec qemu-system-x86_64 "$@" -plugin {shlex.quote(plugin)}\n')
    qemu.chmod(0o755)
    return qemu


def wrap(vmlinux: pathlib.Path, folder: pathlib.Path) -> pathlib.Path:
    """A QEMU that logs the sites that its guests reach in @folder."""
    folder.mkdir(parents=True, exist_ok=True)
    source = pathlib.Path(__file__).with_name("meter.c")
    output("cc", "-O2", "-shared", "-fPIC", source, "-o", folder / "meter.so")
    callee = re.search(rf"^(\w+) T {CALLEE}$", output("nm", vmlinux), re.M)
    if not callee:
        sys.exit(f"{vmlinux} was built without KCOV")
    return qemu_with(f"{folder}/meter.so,callee={callee[1]},out={folder}/sites", folder)


def groups(vmlinux: pathlib.Path) -> dict[str, list[str]]:
    """The addresses of the sites of each file, of "kernel/events" and of the "total"."""
    code = output("objdump", "-d", "--no-show-raw-insn", "-j", ".text", vmlinux)
    sites = re.findall(rf"^(\w+):\s+call\s+\w+ <{CALLEE}>", code, re.M)
    files = collections.defaultdict(list)
    lines = output("addr2line", "-a", "-i", "-e", vmlinux, stdin="\n".join(sites))
    for entry in ("\n" + lines).split("\n0x")[1:]:
        address, *frames = entry.strip().split("\n")
        if outermost := SCOPE.search(frames[-1].split(":")[0]):
            files[outermost[0]].append(address)
    return dict(sorted(files.items())) | {
        "kernel/events": [s for f in files if f.startswith("kernel/events/") for s in files[f]],
        "total": [s for f in files for s in files[f]],
    }


def arrivals(folder: pathlib.Path, sites: list[str]) -> list[float]:
    """When each of @sites that was reached was first reached: seconds since the boot, in order."""
    log = [line.split() for line in (folder / "sites").read_text().splitlines()]
    first = {address: float(when) - float(log[0][0]) for when, address in reversed(log)}
    return sorted(round(first[site], 2) for site in sites if site in first)
