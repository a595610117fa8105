#include "fuzz/check/wording.h"

#include <inttypes.h>
#include <string.h>

#include "fuzz/campaign/display.h"
#include "fuzz/campaign/state.h"
#include "fuzz/check/verdict.h"
#include "fuzz/report/html.h"

const char *const list_headings[NR_LISTS] = {
	[LIST_REGRESSIONS] = "Regressions",
	[LIST_CHANGES] = "Changes",
	[LIST_FIXED] = "Fixed",
	[LIST_UNSETTLED] = "Unsettled",
};

char *verdict_sentence(const json_t *verdict)
{
	size_t regressions = json_array_size(rows_of(verdict, LIST_REGRESSIONS));
	const json_t *changes = rows_of(verdict, LIST_CHANGES);
	size_t unaccepted = 0;

	for (size_t i = 0; i < json_array_size(changes); i++)
		unaccepted += !row_is_accepted(json_array_get(changes, i));
	if (regressions && !unaccepted)
		return xasprintf("Not clean: %zu regression%s.", regressions, plural(regressions));
	if (regressions)
		return xasprintf("Not clean: %zu regression%s and %zu unaccepted change%s.",
				 regressions, plural(regressions), unaccepted, plural(unaccepted));
	if (unaccepted)
		return xasprintf("Not clean: %zu unaccepted change%s. To accept one, put its title "
				 "in %s.",
				 unaccepted, plural(unaccepted),
				 state_string(verdict, "accept_file"));
	if (state_string(verdict, "untested"))
		return xasprintf("Not tested: %s.", state_string(verdict, "untested"));
	return xasprintf("Clean: no regression and no %schange in what ran.",
			 json_array_size(changes) ? "unaccepted " : "");
}

static char *kernel_text(const json_t *kernel, const json_t *base)
{
	const char *append = state_string(kernel, "append");
	bool is_same = base && !strcmp(state_string(kernel, "hash"), state_string(base, "hash"));

	return xasprintf("%s, %s%s%s", state_string(kernel, "release"),
			 is_same ? "the same image" : state_string(kernel, "path"),
			 append ? ", with " : "", append ?: "");
}

static char *runs_text(const json_t *verdict)
{
	AUTO_FREE char *time = duration_text(state_real(verdict, "seconds"));
	uint64_t runs = state_count(verdict, "runs");
	uint64_t cpus = state_count(json_object_get(verdict, "kernel"), "cpus");

	return xasprintf("%" PRIu64 " program%s on each, with %" PRIu64 " vCPU%s, in %s; %" PRIu64
			 " values compared%s",
			 runs, plural(runs), cpus, plural(cpus), time,
			 state_count(verdict, "values_compared"),
			 json_is_true(json_object_get(verdict, "rules")) ? "" : "; no rules");
}

static char *lines_text(const json_t *totals)
{
	if (!json_is_object(totals))
		return xstrdup("unknown whether the patch ran; give --diff or --tree");
	return xasprintf("%" PRIu64 " " LINE_RUN ", %" PRIu64 " " LINE_NOT_RUN ", %" PRIu64
			 " " LINE_NOT_BUILT,
			 state_count(totals, LINE_RUN), state_count(totals, LINE_NOT_RUN),
			 state_count(totals, LINE_NOT_BUILT));
}

void verdict_each_fact(const json_t *verdict,
		       void (*show)(FILE *out, const char *label, const char *value), FILE *out)
{
	const json_t *base = json_object_get(verdict, "base");
	uint64_t failing = state_count(verdict, "failing_on_both");
	size_t kinds = json_array_size(json_object_get(verdict, "both"));
	AUTO_FREE char *old = kernel_text(base, NULL);
	AUTO_FREE char *new = kernel_text(json_object_get(verdict, "kernel"), base);
	AUTO_FREE char *runs = runs_text(verdict);
	AUTO_FREE char *lines = lines_text(json_object_get(verdict, "line_totals"));
	AUTO_FREE char *both = xasprintf("%" PRIu64 " program%s with %zu failure%s that both have",
					 failing, plural(failing), kinds, plural(kinds));
	uint64_t explained = state_count(verdict, "explained_by_fixes");
	AUTO_FREE char *by_fixes =
		xasprintf("%" PRIu64 " program%s in what a fixed defect had spoiled", explained,
			  explained == 1 ? " differs" : "s differ");

	show(out, "Base", old);
	show(out, "Kernel", new);
	show(out, "Ran", runs);
	show(out, "Lines", lines);
	if (failing)
		show(out, "Set aside", both);
	if (explained)
		show(out, "Explained", by_fixes);
	if (state_string(verdict, "inexact"))
		show(out, "Inexact", state_string(verdict, "inexact"));
	if (state_string(verdict, "untested") &&
	    strcmp(state_string(verdict, "verdict"), "untested"))
		show(out, "Incomplete", state_string(verdict, "untested"));
}

char *table_line_text(const json_t *line)
{
	uint64_t step = state_count(line, "step");
	AUTO_FREE char *place = step ? xasprintf("step %" PRIu64 ", ", step) : NULL;

	return xasprintf("%s%s: %s -> %s", place ?: "", state_string(line, "quantity") ?: "",
			 state_string(line, "before") ?: "", state_string(line, "after") ?: "");
}
