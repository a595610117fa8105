#include "triage/repro/bounds.h"

#include <string.h>

#include "harness/oracle/reply/record.h"
#include "harness/program/features.h"
#include "triage/repro/meanings.h"
#include "triage/repro/names.h"
#include "triage/repro/tasks.h"

/* As in the read rule, so each bound on an event's age is at least this. */
#define AGE_SLACK_NS 20000

static const struct step *measured_step(const struct writer *writer)
{
	return step_of(writer, &claim_of(writer)->seen);
}

/* The open of the event whose times a read gives, or NULL. */
static const struct step *timed_open(const struct writer *writer)
{
	const struct step *open = open_of(writer, measured_step(writer)->event);

	if (open && open->attr.read_format & PERF_FORMAT_GROUP && open->other >= 0)
		return open_of(writer, open->other);
	return open;
}

/* Whether a clock has counted too much, in a program whose task runs for all of the event's life.
 */
static bool clock_outruns_time(struct writer *writer)
{
	const struct claim *claim = claim_of(writer);

	return writer->is_native && claim->seen.kind == MEASURE_DATA && claim->low == INT64_MIN &&
	       timed_open(writer) && step_is_clock(timed_open(writer)) && !claim->seen.offset &&
	       !(timed_open(writer)->attr.read_format & PERF_FORMAT_GROUP) &&
	       !timed_open(writer)->attr.disabled && !writer_has_op(writer, OP_SLEEP) &&
	       !writer_has_op(writer, OP_FORK) && !writer_has_op(writer, OP_DISABLE) &&
	       !writer_has_op(writer, OP_RESET);
}

enum own_bound own_bound_of(struct writer *writer)
{
	const struct violation *violation = writer->failure->violation;
	const struct claim *claim = &violation->claim;
	const struct measure *seen = &claim->seen;

	if (claim->base.kind != MEASURE_NONE || claim->outside || violation->rule == RULE_CHANGE)
		return BOUND_STORED;
	if (claim->is_timed)
		return clock_outruns_time(writer) ? BOUND_AGE : BOUND_STORED;
	if (seen->kind == MEASURE_DATA && claim->high >= AGE_SLACK_NS && claim->high != INT64_MAX &&
	    timed_open(writer) && ends_with(measure_meaning(writer, seen), "time_enabled"))
		return BOUND_AGE;
	if (violation->rule == RULE_RECORD && seen->kind == MEASURE_RECORD &&
	    seen->type == PERF_RECORD_SAMPLE && seen->offset == HEADER_SIZE_OFFSET &&
	    open_of(writer, violation->event))
		return BOUND_CONTENTS;
	return BOUND_STORED;
}

/* The bytes that a part takes after its first word, from that word; NULL if there are none. */
static const char *rest_of(struct writer *writer, enum part part, const struct event_attr *attr)
{
	uint64_t registers =
		part == PART_REGS_USER ? attr->sample_regs_user : attr->sample_regs_intr;
	unsigned int fixed = read_layout(attr->read_format, 0, 0).words;
	unsigned int each = read_layout(attr->read_format, 1, 0).words - fixed;

	switch (part) {
	case PART_READ:
		return each ? writer_format(writer, "8 * (%u + %u * word); /* the group */",
					    fixed - 1, each) :
			      writer_format(writer, "8 * %u; /* the counter */", fixed - 1);
	case PART_CALLCHAIN:
		return "8 * word; /* the callchain */";
	case PART_RAW:
		return "(__u32)word - 4L; /* raw data */";
	case PART_BRANCH_STACK:
		return writer_format(writer, "word ? %d + %d * word : 0; /* branches */",
				     attr->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX ? 8 : 0,
				     attr->branch_sample_type & PERF_SAMPLE_BRANCH_COUNTERS ? 32 :
											      24);
	case PART_REGS_USER:
	case PART_REGS_INTR:
		return writer_format(writer, "word ? 8 * %d : 0; /* registers */",
				     __builtin_popcountll(registers));
	case PART_STACK_USER:
		return "word ? word + 8 : 0; /* the stack, and dyn_size */";
	case PART_AUX:
		return "word; /* AUX data */";
	default:
		return NULL;
	}
}

static void write_contents_size(struct writer *writer)
{
	const struct event_attr attr = attr_of(writer, writer->failure->violation->event);
	struct record empty = { .type = PERF_RECORD_SAMPLE };
	const char *sum = "";
	int words = 1; /* of fixed size, and not yet added; the first is the header */

	record_decode(&empty, &attr);
	for (int part = 0; part < PART_COUNT; part++) {
		const char *rest = rest_of(writer, part, &attr);

		words += !!empty.parts[part];
		if (!empty.parts[part] || !rest)
			continue;
		sum = writer_format(writer, "%s\tsize += 8 * %d;\n", sum, words);
		if (strstr(rest, "word"))
			sum = writer_format(writer, "%s\tword = word_before(sample, size);\n", sum);
		sum = writer_format(writer, "%s\tsize += %s\n", sum, rest);
		words = 0;
	}
	template_write(
		writer->file, SECTION_FUNCTIONS,
		"/* What the fields of a sample add up to, by the lengths that it holds. */\n"
		"static size_t contents_size(const struct perf_event_header *sample)\n{\n"
		"\tsize_t size = 0%s;\n\n%s\treturn size%s;\n}\n\n",
		strstr(sum, "word") ? ", word" : "",
		strstr(sum, "word") ? sum : writer_format(writer, "\t(void)sample;\n%s", sum),
		words ? writer_format(writer, " + 8 * %d", words) : "");
}

static bool lies_in(const struct writer *writer, const struct step *step, int first, int end)
{
	return step_index(writer, step) >= first && step_index(writer, step) < end;
}

void write_bound_mark(struct writer *writer, int first, int end)
{
	if (own_bound_of(writer) == BOUND_AGE && lies_in(writer, timed_open(writer), first, end)) {
		tasks_turn(writer, EXECUTOR);
		write_statement(writer, "%s = now()", c_kept(writer, "opened"));
	}
}

void write_bound(struct writer *writer, int first, int end)
{
	const struct measure *seen = &writer->failure->violation->claim.seen;
	enum own_bound bound = own_bound_of(writer);

	if (!lies_in(writer, measured_step(writer), first, end))
		return;
	/* Inherited copies add up their time on two CPUs. An eighth is for drift between clocks. */
	if (bound == BOUND_AGE)
		write_statement(writer, "%s = (now() - %s) * %s + %d", c_kept(writer, "bound"),
				c_kept(writer, "opened"),
				timed_open(writer)->attr.inherit ? "2" : "9 / 8", AGE_SLACK_NS);
	if (bound == BOUND_CONTENTS) {
		write_contents_size(writer);
		write_statement(writer, "%s = contents_size(%s)", c_kept(writer, "bound"),
				writer->is_plain ?
					"record" :
					writer_format(writer,
						      "nth_record(&ring%d, PERF_RECORD_SAMPLE, %d)",
						      object_of(seen, MAX_EVENTS), seen->index));
	}
}
