#include "harness/oracle/rules/judge.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static int last_step(const struct judge *judge)
{
	return judge->model->block.first + judge->model->block.count - 1;
}

bool skipped(struct judge *judge, enum rule rule, enum cause cause)
{
	if (!cause)
		return false;
	judge->tally->not_judged[rule]++;
	judge->skipped->count[rule][cause]++;
	return true;
}

bool judge_imitates(struct judge *judge, enum variant variant)
{
	judge->variants_met |= VARIANT(variant);
	return judge->model->variants & VARIANT(variant);
}

void note_expectation(const struct judge *judge, struct check check, const char *format, ...)
{
	const struct measure *measure = &check.measure;
	va_list arguments;

	if (!judge->expectations)
		return;
	fprintf(judge->expectations, "%d|%s: %s|e%d|%d.%d.%u.%u.%u|", last_step(judge) + 1,
		rule_names[check.promise->rule], check.what,
		check.event ? check.event->index : NONE, measure->kind, measure->object,
		measure->type, measure->index, measure->offset);
	va_start(arguments, format);
	vfprintf(judge->expectations, format, arguments);
	va_end(arguments);
	fputc('\n', judge->expectations);
}

static bool is_reported(const struct judge *judge, struct check check)
{
	for (unsigned int i = 0; i < judge->violation_count; i++) {
		if (judge->violations[i].rule == check.promise->rule &&
		    !strcmp(judge->violations[i].check, check.what))
			return true;
	}
	return false;
}

static struct violation *count_check(struct judge *judge, struct check check, bool held,
				     bool is_tight)
{
	enum rule rule = check.promise->rule;
	struct violation *violation;

	judge->tally->judged[rule]++;
	judge->tally->tight[rule] += is_tight;
	if (check.event)
		judge->events[check.event->index].judged_by |= BIT(rule);
	if (held || judge->violation_count == MAX_VIOLATIONS || is_reported(judge, check))
		return NULL;
	violation = &judge->violations[judge->violation_count++];
	*violation = (struct violation){
		.rule = rule,
		.source = check.event ? check.event->source.name : NULL,
		.step = check.measure.kind ? check.measure.step : last_step(judge),
		.event = check.event ? check.event->index : NONE,
		.promise = check.promise->text,
		.claim.seen = check.measure,
	};
	snprintf(violation->check, sizeof(violation->check), "%s", check.what);
	return violation;
}

struct violation *judged(struct judge *judge, struct check check, bool held)
{
	return count_check(judge, check, held, true);
}

bool range_is_tight(struct range range)
{
	return range.high < UNBOUNDED && range.high - range.low <= range.high / 10;
}

/* An address within one function, and a time within one step, count as tight too. */
static bool is_tight(struct offset_from from)
{
	if (from.outside || from.low == INT64_MIN || from.high == INT64_MAX)
		return false;
	return from.low == from.high || from.base.kind == MEASURE_SYMBOL ||
	       from.base.kind == MEASURE_TIME ||
	       (from.low >= 0 && range_is_tight(between(from.low, from.high)));
}

/* A reproducer's steps take other times than the guest's, so it gets half of the margin. */
static void widen(struct claim *claim, int64_t seen)
{
	claim->is_timed = true;
	if (seen < claim->low) {
		claim->low -= claim->low / 2 - seen / 2 - (claim->low / 2 != seen / 2);
		claim->high = INT64_MAX;
	} else {
		claim->high += seen / 2 - claim->high / 2 - (claim->high / 2 != seen / 2);
		claim->low = INT64_MIN;
	}
}

static int print_number(char *text, size_t size, uint64_t value)
{
	bool is_small = (int64_t)value > -4096 && (int64_t)value < 0x10000000;

	return snprintf(text, size, is_small ? "%" PRId64 : "%#" PRIx64, value);
}

static void describe(struct violation *violation, uint64_t seen, struct offset_from from)
{
	char low[24], high[24];

	print_number(violation->seen, sizeof(violation->seen), seen);
	print_number(low, sizeof(low), from.value + from.low);
	print_number(high, sizeof(high), from.value + from.high);
	snprintf(violation->expected, sizeof(violation->expected), "%s%s%s%s%s%s%s",
		 from.outside ? "not " : "", low,
		 from.high == INT64_MAX ? " or more" :
		 from.high > from.low	? " to " :
					  "",
		 from.high != INT64_MAX && from.high > from.low ? high : "",
		 from.meaning ? " (" : "", from.meaning ?: "", from.meaning ? ")" : "");
}

bool expect_offset(struct judge *judge, struct check check, uint64_t seen, struct offset_from from)
{
	int64_t offset = seen - from.value;
	bool held = (offset >= from.low && offset <= from.high) != from.outside;
	struct violation *violation = count_check(judge, check, held, is_tight(from));

	note_expectation(judge, check, "%" PRId64 " %s %" PRId64 " %" PRId64, offset,
			 from.outside ? "outside" : "in", from.low, from.high);
	if (violation) {
		describe(violation, seen, from);
		violation->claim = (struct claim){ .seen = check.measure,
						   .base = from.base,
						   .low = from.low,
						   .high = from.high,
						   .outside = from.outside };
		if (check.is_timed)
			widen(&violation->claim, offset);
	}
	return held;
}

bool expect_range(struct judge *judge, struct check check, uint64_t seen, struct range expected)
{
	struct offset_from from = { .low = expected.low, .high = expected.high };

	if (expected.high >= UNBOUNDED)
		from.high = INT64_MAX;
	if (expected.low || expected.high < UNBOUNDED)
		return expect_offset(judge, check, seen, from);
	skipped(judge, check.promise->rule, expected.cause ?: CAUSE_ASYNCHRONOUS);
	return true;
}

bool expect_value(struct judge *judge, struct check check, uint64_t seen, uint64_t expected)
{
	return expect_offset(judge, check, seen,
			     (struct offset_from){ .low = expected, .high = expected });
}

struct offset_from in_function(const struct judge *judge, uint64_t address, int64_t low,
			       int64_t high)
{
	const struct symbol *symbol = symbols_at(&judge->model->facts->symbols, address);
	struct offset_from from = { .base = note_measure(judge, MEASURE_SYMBOL, 0, 0, 0),
				    .value = address,
				    .low = low,
				    .high = high,
				    .meaning = symbol ? symbol->name : "" };

	snprintf(from.base.symbol, sizeof(from.base.symbol), "%s", from.meaning);
	return from;
}

bool expect_task(struct judge *judge, struct check check, uint64_t seen, int actor, bool tgid)
{
	uint32_t id = model_visible_id(judge->model, check.event, actor, tgid);

	if (check.event->ns != NONE)
		return expect_value(judge, check, seen, id);
	return expect_offset(
		judge, check, seen,
		(struct offset_from){
			.base = note_measure(judge, tgid ? MEASURE_PID : MEASURE_TID, actor, 0, 0),
			.value = id,
			.meaning = actor == EXECUTOR ? "the executor" : actor_names[actor].name });
}

bool expect_id(struct judge *judge, struct check check, uint64_t seen, const struct event *event)
{
	return expect_offset(
		judge, check, seen,
		(struct offset_from){ .base = note_measure(judge, MEASURE_ID, event->index, 0, 0),
				      .value = event->id,
				      .meaning = event_names[event->index].name });
}

/* A reproducer counts all records of the type in the ring, so other events' are added in. */
bool expect_records(struct judge *judge, struct check check, int ring, uint32_t type,
		    struct range expected)
{
	unsigned int own = count_records(judge->model, ring, check.event->index, type);
	unsigned int all = count_records(judge->model, ring, NONE, type);

	check.measure = note_measure(judge, MEASURE_RECORDS, ring, 0, 0);
	check.measure.type = type;
	if (expected.low || expected.high < UNBOUNDED)
		range_add(&expected, exactly(all - own));
	return expect_range(judge, check, all, expected);
}

struct measure result_measure(const struct judge *judge, int nth)
{
	return (struct measure){ .kind = MEASURE_RESULT, .step = judge->model->block.first + nth };
}

struct measure data_measure(const struct judge *judge, int nth, size_t offset, size_t size)
{
	return (struct measure){ .kind = MEASURE_DATA,
				 .step = judge->model->block.first + nth,
				 .offset = offset,
				 .size = size };
}

struct measure note_measure(const struct judge *judge, enum measure_kind kind, int object,
			    size_t offset, size_t size)
{
	return (struct measure){ .kind = kind,
				 .step = last_step(judge),
				 .object = object,
				 .offset = offset,
				 .size = size };
}

struct measure record_measure(const struct judge *judge, const struct record *record, size_t offset,
			      size_t size)
{
	struct measure measure = note_measure(judge, MEASURE_RECORD, record->ring, offset, size);

	measure.type = record->type;
	measure.index = record->index;
	return measure;
}
