#include "triage/repro/meanings.h"

#include <ctype.h>
#include <string.h>

#include "harness/program/attr.h"
#include "harness/program/wire.h"
#include "triage/repro/bpf.h"

/* A word that is there if its flag is set, or always if it has none. Lists end with a NULL name. */
struct word {
	uint64_t flag;
	const char *name;
};

/* Gives the name of word *@index, or else lowers that by the number of words. */
static const char *find_word(const struct word *words, uint64_t flags, unsigned int *index)
{
	for (; words->name; words++) {
		if ((!words->flag || (flags & words->flag)) && !(*index)--)
			return words->name;
	}
	return NULL;
}

const struct step *open_of(const struct writer *writer, int event)
{
	for_each_step(step, writer->failure->program) {
		enum ending ending = writer->endings[step_index(writer, step)];

		if (step->op == OP_OPEN && step->event == event && ending != ENDING_FAILED &&
		    ending != ENDING_SKIPPED)
			return step;
	}
	return NULL;
}

struct event_attr attr_of(const struct writer *writer, int event)
{
	const struct step *open = open_of(writer, event);

	return open ? attr_as_copied(&open->attr) : (struct event_attr){ 0 };
}

/* clang-format off */
#define TIMES \
	{ PERF_FORMAT_TOTAL_TIME_ENABLED, "time_enabled" }, \
	{ PERF_FORMAT_TOTAL_TIME_RUNNING, "time_running" }
#define ID_AND_LOST { PERF_FORMAT_ID, "id" }, { PERF_FORMAT_LOST, "lost" }

static const struct word single_read[] = { { 0, "count" }, TIMES, ID_AND_LOST, {} };
static const struct word group_read[] = { { 0, "nr" }, TIMES, {} };
static const struct word member_read[] = { { 0, "count" }, ID_AND_LOST, {} };

static const struct word sample_start[] = {
	{ 0, "the header" }, { PERF_SAMPLE_IDENTIFIER, "identifier" }, { PERF_SAMPLE_IP, "ip" },
	{ PERF_SAMPLE_TID, "pid and tid" }, { PERF_SAMPLE_TIME, "time" },
	{ PERF_SAMPLE_ADDR, "addr" }, { PERF_SAMPLE_ID, "id" },
	{ PERF_SAMPLE_STREAM_ID, "stream_id" }, { PERF_SAMPLE_CPU, "cpu" },
	{ PERF_SAMPLE_PERIOD, "period" }, {}
};
/* clang-format on */

static const char *ordinal(int before, int all)
{
	static const char *const words[MAX_EVENTS] = { "first ", "second ", "third ",	"fourth ",
						       "fifth ", "sixth ",  "seventh ", "eighth " };

	return all > 1 ? words[before % MAX_EVENTS] : "";
}

const char *event_kind(struct writer *writer, const struct step *open)
{
	const char *name = name_of(software_names, open->attr.config);
	char *words;

	switch (open->attr.type) {
	case TYPE_UPROBE:
		return open->retprobe ? "uretprobe" : "uprobe";
	case TYPE_KPROBE:
		return open->retprobe ? "kretprobe" : "kprobe";
	case PERF_TYPE_TRACEPOINT:
		return "tracepoint";
	case PERF_TYPE_BREAKPOINT:
		return "breakpoint";
	case PERF_TYPE_SOFTWARE:
		words = xstrdup(name ? name + strlen("PERF_COUNT_SW_") : "software");
		for (char *at = words; *at; at++)
			*at = *at == '_' ? '-' : tolower((unsigned char)*at);
		return writer_keep(writer, words);
	default:
		return "hardware";
	}
}

const char *event_noun(struct writer *writer, int event)
{
	const struct step *open = open_of(writer, event);
	int all = 0, alike = 0, before = 0;

	for_each_effective_step(step, writer) {
		if (!open || step->op != OP_OPEN)
			continue;
		all++;
		if (!strcmp(event_kind(writer, step), event_kind(writer, open))) {
			alike++;
			before += step < open;
		}
	}
	if (all < 2)
		return "the event";
	return writer_format(writer, "the %s%s event", ordinal(before, alike),
			     event_kind(writer, open));
}

const char *task_noun(struct writer *writer, int actor)
{
	bool is_thread = false;
	int all = 0, before = 0;

	if (actor <= 0)
		return actor ? "the caller" : "the task";
	for_each_effective_step(step, writer) {
		if (step->op != OP_FORK)
			continue;
		if (step->task == actor) {
			before = all;
			is_thread = step->fork_kind == FORK_THREAD;
		}
		all++;
	}
	return writer_format(writer, "the %s%s", ordinal(before, all),
			     is_thread && all == 1 ? "thread" : "child");
}

unsigned int size_of(const struct measure *measure)
{
	return MIN(measure->size ?: 8, 8);
}

const char *symbol_of(struct writer *writer, const struct measure *measure)
{
	return writer_format(writer, "%.*s", (int)sizeof(measure->symbol), measure->symbol);
}

const char *inspected_member(const struct measure *measure)
{
	static const struct name members[] = { { "mapped", 0 },
					       { "changed", 4 },
					       { "semaphores[0]", 8 },
					       { "semaphores[1]", 10 },
					       {} };
	unsigned int at = measure->offset % (sizeof(struct wire_inspection) / MAX_COPIES);

	return measure->size == (at < 8 ? 4 : 2) ? name_of(members, at) : NULL;
}

const char *state_member_of(const struct measure *measure)
{
	return bpf_state_member(measure->kind == MEASURE_RUNS ? 0 : measure->offset) ?: "runs";
}

const char *trap_member_of(const struct measure *measure)
{
	static const char *const members[] = { "count", "data", "type", "addr" };

	return members[measure->offset / 8 % ARRAY_SIZE(members)];
}

const struct page_field *page_field_of(const struct measure *measure)
{
	const struct page_field *field = page_fields;

	while (field[1].name && field->offset != measure->offset)
		field++;
	return field;
}

/* Where the attr does not say what lies at an offset, the rule's own wording mostly does. */
static const char *bytes_of(struct writer *writer, const struct measure *measure)
{
	const char *check = writer->failure->violation->check;

	if (measure == &claim_of(writer)->seen && starts_with(check, "wrong "))
		return check + strlen("wrong ");
	return writer_format(writer, "%u bytes at offset %u", size_of(measure), measure->offset);
}

static const char *read_meaning(struct writer *writer, int event, unsigned int word)
{
	uint64_t format = attr_of(writer, event).read_format;
	const char *name =
		find_word(format & PERF_FORMAT_GROUP ? group_read : single_read, format, &word);

	if (name || !(format & PERF_FORMAT_GROUP))
		return writer_format(writer, "%s's %s", event_noun(writer, event),
				     name ?: "extra word");
	for (int member = 0;; member++) {
		name = find_word(member_read, format, &word);
		if (name)
			return writer_format(writer, "values[%d].%s of the group read", member,
					     strcmp(name, "count") ? name : "value");
	}
}

static const char *data_meaning(struct writer *writer, const struct measure *measure)
{
	const struct step *step = step_of(writer, measure);
	unsigned int offset = MIN(measure->offset, MAX_READ_SIZE - size_of(measure));

	switch (step->op) {
	case OP_INSPECT:
		return inspected_member(measure) && *inspected_member(measure) == 's' ?
			       "the probe's reference counter" :
			       "a bit for each function that differs from the file";
	case OP_HIT:
		if (offset >= offsetof(struct wire_damage, red_zone))
			return "a mark for each word of the red zone that was written";
		if (offset >= offsetof(struct wire_damage, flags))
			return "the flags that changed";
		return offset ? "a bit for each vector register that changed" :
				"a bit for each register that changed";
	case OP_TRACED:
		return offset ? "the first argument in the probe's last line" :
				"the probe's lines in the trace";
	case OP_SIGWAIT:
		return writer_format(writer, "%s's signals from %s", task_noun(writer, step->actor),
				     event_noun(writer, offset / 8));
	case OP_READ:
		if (!(offset % 8) && size_of(measure) == 8)
			return read_meaning(writer, step->event, offset / 8);
	}
	return writer_format(writer, "%s from %s", bytes_of(writer, measure), ops[step->op].name);
}

static const char *field_meaning(struct writer *writer, const struct measure *measure)
{
	const struct violation *violation = writer->failure->violation;
	uint64_t sample_type = attr_of(writer, violation->event).sample_type;
	unsigned int word = measure->offset / 8;
	const char *name;

	if (measure->size == 2 && (measure->offset == 4 || measure->offset == HEADER_SIZE_OFFSET))
		return measure->offset == 4 ? "header.misc" : "header.size";
	if (measure->type != PERF_RECORD_SAMPLE || violation->event == NONE)
		return NULL;
	name = find_word(sample_start, sample_type, &word);
	if (name && starts_with(name, "pid") && measure->size == 4)
		return measure->offset % 8 ? "tid" : "pid";
	if (name || (sample_type & PERF_SAMPLE_READ) || violation->rule != RULE_CALLCHAIN)
		return name;
	return word ? writer_format(writer, "callchain ips[%u]", word - 1) : "callchain nr";
}

static const char *ring_meaning(struct writer *writer, const struct measure *measure)
{
	const char *type = name_of(record_names, measure->type) ?: "unknown";
	const char *owner = event_noun(writer, object_of(measure, MAX_EVENTS));

	if (measure->kind == MEASURE_RECORDS)
		return writer_format(writer, "new %s records in %s's ring", type, owner);
	if (measure->kind == MEASURE_RECORD)
		return writer_format(writer, "%s in %s's %s",
				     field_meaning(writer, measure) ?: bytes_of(writer, measure),
				     owner, measure->type == PERF_RECORD_SAMPLE ? "sample" : type);
	return writer_format(writer, "records in %s's ring whose sizes do not add up", owner);
}

static const char *state_meaning(struct writer *writer, const struct measure *measure)
{
	static const char *const meanings[][2] = {
		{ "runs", "runs of the BPF program" },
		{ "cookie", "the result of bpf_get_attach_cookie()" },
		{ "stack_size", "the result of bpf_get_stack()" },
		{ "stack_top", "the first frame from bpf_get_stack()" },
		{ "output_result", "the result of bpf_perf_event_output()" },
		{ "read_result", "the result of bpf_perf_event_read_value()" },
		{ "plain_counter", "the result of bpf_perf_event_read()" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(meanings); i++) {
		if (!strcmp(meanings[i][0], state_member_of(measure)))
			return meanings[i][1];
	}
	return writer_format(writer, "%s as the BPF program saw it", state_member_of(measure));
}

static const char *signals_meaning(struct writer *writer, const struct measure *measure)
{
	static const char *const meanings[] = { "signals with POLL_IN", "signals with POLL_HUP",
						"the lowest signal number",
						"the highest signal number" };
	unsigned int word = measure->offset / 4 % ARRAY_SIZE(meanings);

	return writer_format(writer, "%s from %s",
			     !word && size_of(measure) == 8 ?
				     "signals with POLL_IN, plus 2^32 for each with POLL_HUP," :
				     meanings[word],
			     event_noun(writer, object_of(measure, MAX_EVENTS)));
}

static const char *result_meaning(struct writer *writer, const struct step *step)
{
	if (op_ioctl(step->op))
		return writer_format(writer, "the result of %s", op_ioctl(step->op)->name);
	if (step->op == OP_POLL)
		return "revents from poll()";
	if (step->op == OP_HIT)
		return "the sum of the probed function's results";
	return writer_format(writer, "the result of %s()",
			     step->op == OP_OPEN ? "perf_event_open" : ops[step->op].name);
}

const char *measure_meaning(struct writer *writer, const struct measure *measure)
{
	const char *event = event_noun(writer, object_of(measure, MAX_EVENTS));

	switch (measure->kind) {
	case MEASURE_RESULT:
		return result_meaning(writer, step_of(writer, measure));
	case MEASURE_SIGNAL:
		return writer_format(writer, "the signal that killed %s",
				     task_noun(writer, step_of(writer, measure)->actor));
	case MEASURE_DATA:
		return data_meaning(writer, measure);
	case MEASURE_RECORDS ... MEASURE_MALFORMED:
		return ring_meaning(writer, measure);
	case MEASURE_POKE_BREAKS:
		return "TEXT_POKE records with wrong old bytes";
	case MEASURE_RUNS ... MEASURE_STATE:
		return state_meaning(writer, measure);
	case MEASURE_SIGIO:
		return signals_meaning(writer, measure);
	case MEASURE_TRAP:
		return writer_format(writer, "%s of %s's SIGTRAPs", trap_member_of(measure),
				     task_noun(writer, measure->object));
	case MEASURE_ID:
		return writer_format(writer, "%s's id", event);
	case MEASURE_PID:
	case MEASURE_TID:
		return writer_format(writer, "%s's %s", task_noun(writer, measure->object),
				     measure->kind == MEASURE_PID ? "pid" : "tid");
	case MEASURE_CGROUP:
		return "the cgroup's id";
	case MEASURE_SYMBOL:
		return writer_format(writer, "the address of %s", symbol_of(writer, measure));
	case MEASURE_TIME:
		return measure->type ? "the event's clock" : "CLOCK_MONOTONIC";
	case MEASURE_PAGE:
		return writer_format(writer, "%s of %s's control page",
				     page_field_of(measure)->name, event);
	case MEASURE_SAMPLED:
		return "its samples times its period";
	case MEASURE_NONE:
		break;
	}
	return "0";
}
