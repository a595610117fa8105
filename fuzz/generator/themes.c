#include "fuzz/generator/themes.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "fuzz/generator/builder.h"
#include "harness/base/log.h"
#include "harness/program/features.h"

static const struct area {
	const char *name;
	enum theme theme;
	unsigned int odds; /* a source's weight, or the share of programs in percent */
	enum feature needs;
	unsigned int sources; /* a program with this area gets one of these sources */
} areas[] = {
	{ "uprobe", THEME_UPROBE, 24, FEATURE_UPROBE },
	{ "kprobe", THEME_KPROBE, 12, FEATURE_KPROBE },
	{ "tracepoint", THEME_TRACEPOINT, 16, FEATURE_TRACEPOINT },
	{ "breakpoint", THEME_BREAKPOINT, 26, FEATURE_BREAKPOINT },
	{ "software", THEME_SOFTWARE, 12 },
	{ "timer", THEME_TIMER, 8 },
	{ "pmu", THEME_PMU, 2 },
	{ "bpf", THEME_BPF, 22, FEATURE_BPF },
	{ "inherit", THEME_INHERIT, 25 },
	{ "group", THEME_GROUP, 20 },
	{ "ring", THEME_RING, 22 },
	{ "notify", THEME_NOTIFY, 22 },
	{ "sideband", THEME_SIDEBAND, 20 },
	{ "callchain", THEME_CALLCHAIN, 15 },
	{ "cgroup", THEME_CGROUP, 8, FEATURE_CGROUP },
	{ "race", THEME_RACE, 8 },
	{ "fault", THEME_FAULT, 8, FEATURE_FAIL_NTH },
	{ "sample", THEME_SAMPLE, 25 },
	{ "control", THEME_CONTROL, 25 },
	{ "filter", THEME_FILTER, 10, FEATURE_TRACEPOINT, THEME_TRACEPOINT },
	{ "tracefs", THEME_TRACEFS, 12, FEATURE_TRACEPOINT, PROBE_THEMES },
	{ "scope", THEME_SCOPE, 15 },
	{ "task", THEME_TASK, 12 },
	{ "exec", THEME_EXEC, 7 },
	{ "memory", THEME_MEMORY, 5, FEATURE_UPROBE, THEME_UPROBE },
	{ "privilege", THEME_PRIVILEGE, 5 },
	{ "cpu", THEME_CPU, 15 },
	{ "invalid", THEME_INVALID, 12 },
};

#define for_each_area(area) \
	for (const struct area *(area) = areas; (area) < areas + ARRAY_SIZE(areas); (area)++)

static int unknown_area(const char *name)
{
	AUTO_FREE char *list = NULL;
	size_t size;
	FILE *out = open_memstream(&list, &size);

	for_each_area(area)
		fprintf(out, "%s%s", area == areas ? "" : ", ", area->name);
	fclose(out);
	return log_error(EINVAL, "--focus: no area \"%s\"; the areas are %s", name, list);
}

enum theme theme_named(const char *name)
{
	for_each_area(area) {
		if (!strcasecmp(name, area->name))
			return area->theme;
	}
	return 0;
}

int focus_parse(const char *focus, unsigned int *themes)
{
	AUTO_FREE char *copy = xstrdup(focus);

	*themes = 0;
	for (char *rest = copy, *name; (name = strsep(&rest, ", "));) {
		unsigned int theme = theme_named(name);

		if (*name && !theme)
			return unknown_area(name);
		*themes |= theme;
	}
	return focus && !*themes ? unknown_area(focus) : 0;
}

int themes_limit(const struct facts *facts, const char *focus, struct theme_limits *limits)
{
	int error = focus_parse(focus, &limits->focus);

	if (error)
		return error;
	limits->available = 0;
	for_each_area(area) {
		if (area->needs == FEATURE_PERF || facts->has[area->needs])
			limits->available |= area->theme;
		else if (limits->focus & area->theme)
			return log_error(EINVAL, "--focus %s: this kernel lacks %s (it needs %s)",
					 area->name, features[area->needs].description,
					 features[area->needs].remedy);
	}
	return 0;
}

static enum theme pick_theme(unsigned int themes, struct rng *rng)
{
	unsigned int total = 0;
	enum theme choice = 0;

	for_each_area(area) {
		if ((themes & area->theme) && rng_below(rng, total += area->odds) < area->odds)
			choice = area->theme;
	}
	return choice;
}

enum theme themes_pick_source(unsigned int themes, struct rng *rng)
{
	return pick_theme(themes & SOURCE_THEMES, rng);
}

unsigned int themes_draw(const struct theme_limits *limits, struct rng *rng)
{
	unsigned int sources = (limits->focus & SOURCE_THEMES) ?: limits->available;
	unsigned int themes = pick_theme(limits->focus & ~SOURCE_THEMES, rng);
	unsigned int wanted = 0;

	for_each_area(area) {
		if ((area->theme & limits->available & ~SOURCE_THEMES) &&
		    rng_percent(rng, limits->focus & area->theme ? 70 : area->odds))
			themes |= area->theme;
		if (themes & area->theme)
			wanted |= area->sources;
	}
	themes |= themes_pick_source((sources & wanted) ?: sources, rng);
	if (rng_percent(rng, themes & THEME_GROUP ? 50 : 25))
		themes |= themes_pick_source(sources, rng);
	return themes;
}

enum theme theme_of_source(const struct step *open)
{
	switch (open->attr.type) {
	case TYPE_UPROBE:
		return THEME_UPROBE;
	case TYPE_KPROBE:
		return THEME_KPROBE;
	case PERF_TYPE_TRACEPOINT:
		return THEME_TRACEPOINT;
	case PERF_TYPE_BREAKPOINT:
		return THEME_BREAKPOINT;
	case PERF_TYPE_SOFTWARE:
		return step_is_clock(open) ? THEME_TIMER : THEME_SOFTWARE;
	default:
		return THEME_PMU;
	}
}
