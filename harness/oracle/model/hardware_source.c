#include "harness/oracle/model/hardware_source.h"

/* The events that the modelled PMU counts, and two that never occur in it; see docs/pmu.md. */
static const struct {
	const char *name;
	uint64_t generic, raw;
	unsigned int rate;
	enum constraint constraint;
} counter_events[] = {
	{ "cycles", PERF_COUNT_HW_CPU_CYCLES, 0x3c, 2, ON_GENERAL_OR_FIXED1 },
	{ "instructions", PERF_COUNT_HW_INSTRUCTIONS, 0xc0, 1, ON_GENERAL_OR_FIXED0 },
	{ "ref-cycles", PERF_COUNT_HW_REF_CPU_CYCLES, 0x300, 1, ON_FIXED2 },
	{ "instructions", UINT64_MAX, 0x1c0, 1, ON_GENERAL1 },
	{ "raw event", UINT64_MAX, 0x4f2e, 0, ON_GENERAL },
	{ "raw event", UINT64_MAX, 0x81d0, 0, ON_GENERAL },
};

/* Follows intel_pebs_aliases_skl() and intel_pebs_constraints(): PEBS needs a general counter. */
static void make_precise(struct source *source, unsigned int precise_ip)
{
	if (source->constraint == ON_FIXED2)
		source->rate = 0;
	if (source->constraint == ON_GENERAL_OR_FIXED1 && precise_ip == 3)
		source->constraint = ON_GENERAL1;
	else if (source->constraint != ON_GENERAL1)
		source->constraint = ON_GENERAL;
}

struct source hardware_source(const struct event_attr *attr, const struct facts *facts)
{
	for (size_t i = 0; i < ARRAY_SIZE(counter_events) && knows_hardware(facts); i++) {
		struct source source = { .kind = SOURCE_COUNTER,
					 .name = counter_events[i].name,
					 .prog_type = PROG_PERF_EVENT,
					 .rate = attr->exclude_host ? 0 : counter_events[i].rate,
					 .constraint = counter_events[i].constraint };

		if ((attr->type != PERF_TYPE_RAW || attr->config != counter_events[i].raw) &&
		    (attr->type != PERF_TYPE_HARDWARE || attr->config > UINT32_MAX ||
		     attr->config != counter_events[i].generic))
			continue;
		if (attr->precise_ip)
			make_precise(&source, attr->precise_ip);
		return source;
	}
	return (struct source){ .kind = SOURCE_OTHER, .name = "pmu", .is_hardware = true };
}
