#include "triage/repro/meanings.h"

#include "harness/program/attr.h"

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

const char *word_meaning(struct writer *writer, const struct step *step, unsigned int word)
{
	uint64_t format = attr_of(writer, step->event).read_format;
	const char *name;

	if (step->op == OP_TRACED)
		return writer_format(writer,
				     word ? "the first argument in p%d's last line" :
					    "p%d's lines in ftrace's buffer",
				     step->probe);
	if (step->op == OP_SIGWAIT)
		return writer_format(writer, "a%d's signals from e%u", step->actor, word);
	if (step->op != OP_READ)
		return writer_format(writer, "word %u of what %s gave", word, ops[step->op].name);
	name = find_word(format & PERF_FORMAT_GROUP ? group_read : single_read, format, &word);
	if (name || !(format & PERF_FORMAT_GROUP))
		return writer_format(writer, "e%d's %s", step->event, name ?: "extra word");
	for (int member = 1;; member++) {
		name = find_word(member_read, format, &word);
		if (name)
			return writer_format(writer, "%s of member %d of e%d's group", name, member,
					     step->event);
	}
}

const char *field_meaning(struct writer *writer, const struct measure *measure)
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
