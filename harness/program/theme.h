/* The areas of "perfidy fuzz --focus". Each generated program is about a few of them. */
#ifndef PERFIDY_PROGRAM_THEME_H
#define PERFIDY_PROGRAM_THEME_H

enum theme {
	THEME_UPROBE = 1 << 0,
	THEME_KPROBE = 1 << 1,
	THEME_TRACEPOINT = 1 << 2,
	THEME_BREAKPOINT = 1 << 3,
	THEME_SOFTWARE = 1 << 4,
	THEME_TIMER = 1 << 5,
	THEME_PMU = 1 << 6,
	SOURCE_THEMES = (1 << 7) - 1,
	PROBE_THEMES = THEME_UPROBE | THEME_KPROBE,

	THEME_BPF = 1 << 7,
	THEME_INHERIT = 1 << 8,
	THEME_GROUP = 1 << 9,
	THEME_RING = 1 << 10,
	THEME_NOTIFY = 1 << 11,
	THEME_SIDEBAND = 1 << 12,
	THEME_CALLCHAIN = 1 << 13,
	THEME_CGROUP = 1 << 14,
	THEME_RACE = 1 << 15,
	THEME_FAULT = 1 << 16,
	THEME_SAMPLE = 1 << 17,
	THEME_CONTROL = 1 << 18,
	THEME_FILTER = 1 << 19,
	THEME_TRACEFS = 1 << 20,
	THEME_TASK = 1 << 21,
	THEME_EXEC = 1 << 22,
	THEME_PRIVILEGE = 1 << 23,
	THEME_CPU = 1 << 24,
	THEME_INVALID = 1 << 25,
	THEME_SCOPE = 1 << 26,
	THEME_MEMORY = 1 << 27,
};

#endif
