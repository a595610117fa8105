#include "harness/differ/scribe.h"

#include <string.h>
#include <xxhash.h>

#include "harness/program/ops.h"

#define SMALL_NEGATIVE 0xfffffffffff00000ULL /* an errno or a context marker, not an address */

static uint64_t hash_of(const char *text, uint64_t seed)
{
	return XXH3_64bits_withSeed(text, strlen(text), seed);
}

uint64_t view_get(const struct view *view, struct slice slice)
{
	uint64_t value = 0;

	if (slice.offset + slice.size <= view->size)
		memcpy(&value, (const char *)view->bytes + slice.offset, MIN(slice.size, 8));
	return value;
}

struct view view_of(const struct scribe *scribe, const char *of, enum measure_kind kind, int object)
{
	return (struct view){ .of = of,
			      .event = NONE,
			      .index = object,
			      .measure = { .kind = kind, .step = scribe->step, .object = object } };
}

struct view view_nth(const struct view *view, uint64_t nth)
{
	struct view copy = *view;

	copy.index = XXH3_64bits_withSeed(&nth, sizeof(nth), view->index);
	return copy;
}

struct observable *note_value(struct scribe *scribe, const struct view *view, struct slice slice,
			      enum nature nature, int64_t value)
{
	struct transcript *transcript = scribe->transcript;
	struct observable *observable = ARRAY_APPEND(transcript->list, transcript->count);
	const uint64_t place[] = { scribe->step, view->event, view->index };

	*observable = (struct observable){
		.key = hash_of(slice.what, hash_of(view->of, XXH3_64bits(place, sizeof(place)))),
		.nature = nature,
		.step = scribe->step,
		.since = view->event == NONE ? 0 : scribe->events[view->event].step,
		.event = view->event,
		.what = slice.what,
		.of = view->of,
		.value = value,
		.claim = { .seen = view->measure, .low = value, .high = value },
	};
	observable->claim.seen.offset = slice.offset;
	observable->claim.seen.size = MIN(slice.size, 8);
	return observable;
}

void note_number(struct scribe *scribe, const struct view *view, struct slice slice,
		 enum nature nature)
{
	note_value(scribe, view, slice, nature, view_get(view, slice));
}

struct observable *note_name(struct scribe *scribe, const struct view *view, struct slice slice,
			     const char *name)
{
	struct observable *observable =
		note_value(scribe, view, slice, NATURE_EXACT, hash_of(name, 0));

	observable->name = name;
	observable->claim.low = 1; /* no value fits */
	observable->claim.high = 0;
	return observable;
}

/* A name that C can test for: the value is that of @object's measure of this kind. */
static struct claim *note_equal(struct scribe *scribe, const struct view *view, struct slice slice,
				const char *name, enum measure_kind kind, int object)
{
	struct claim *claim = &note_name(scribe, view, slice, name)->claim;

	claim->base = (struct measure){ .kind = kind, .step = scribe->step, .object = object };
	claim->low = 0;
	return claim;
}

void note_presence(struct scribe *scribe, const struct view *view, struct slice slice)
{
	bool is_set = view_get(view, slice);

	note_equal(scribe, view, slice, is_set ? "not 0" : "0", MEASURE_NONE, 0)->outside = is_set;
}

void note_task(struct scribe *scribe, const struct view *view, struct slice slice)
{
	int32_t tid = view_get(view, slice);
	int actor = 0;

	while (actor < MAX_ACTORS && scribe->tids[actor] != (uint32_t)tid)
		actor++;
	if (tid <= 1) /* none, the idle task, or the first of a namespace */
		note_number(scribe, view, slice, NATURE_EXACT);
	else if (actor < MAX_ACTORS)
		note_equal(scribe, view, slice, actor_names[actor].name, MEASURE_TID, actor);
	else if ((uint32_t)tid == scribe->observations->header.executor_pid)
		note_equal(scribe, view, slice, "the executor", MEASURE_TID, EXECUTOR);
	else if (scribe->facts->cpus == 1)
		note_name(scribe, view, slice, "another task");
	else /* a kernel thread, which is on this CPU by luck */
		note_build(scribe, view, "another task", scribe->step, 1);
}

void note_event_id(struct scribe *scribe, const struct view *view, struct slice slice)
{
	uint64_t id = view_get(view, slice), first = UINT64_MAX;

	for_each_member(event, scribe->state.ever_opened) {
		if (scribe->events[event].id == id) {
			note_equal(scribe, view, slice, event_names[event].name, MEASURE_ID, event);
			return;
		}
		first = MIN(first, scribe->events[event].id);
	}
	if (id)
		note_name(scribe, view, slice, id > first ? "a later id" : "an earlier id");
	else
		note_number(scribe, view, slice, NATURE_EXACT);
}

void note_prog_id(struct scribe *scribe, const struct view *view, struct slice slice)
{
	uint64_t id = view_get(view, slice);
	const char *name = id ? "another program" : "none";

	for_each_member(prog, scribe->state.ever_loaded) {
		if (scribe->progs[prog].id == id)
			name = prog_names[prog].name;
	}
	note_name(scribe, view, slice, name);
}

void note_cgroup(struct scribe *scribe, const struct view *view, struct slice slice)
{
	static const char *const names[MAX_CGROUPS] = { "cgroup0", "cgroup1", "cgroup2",
							"cgroup3" };

	for (int i = 0; i < MAX_CGROUPS; i++) {
		if (scribe->facts->cgroup_ids[i] == view_get(view, slice)) {
			note_equal(scribe, view, slice, names[i], MEASURE_CGROUP, i);
			return;
		}
	}
	note_presence(scribe, view, slice);
}

bool function_differs(const struct scribe *scribe, const struct symbol *function)
{
	return scribe->other && symbols_size(&scribe->other->symbols, function->name) !=
					function[1].address - function->address;
}

static void note_function(struct scribe *scribe, const struct view *view, struct slice slice,
			  const struct symbol *function)
{
	const struct view by_name = view_nth(view, 0);
	struct claim *claim =
		note_equal(scribe, &by_name, slice, function->name, MEASURE_SYMBOL, 0);

	snprintf(claim->base.symbol, sizeof(claim->base.symbol), "%s", function->name);
	claim->high = function[1].address - function->address;
}

/* The compiler may have moved code between functions that differ, so those go unnamed. */
void note_address(struct scribe *scribe, const struct view *view, struct slice slice)
{
	uint64_t address = view_get(view, slice);
	const struct symbol *function;
	struct claim *claim;

	if (address < KERNEL_HALF || address >= SMALL_NEGATIVE) {
		note_number(scribe, view, slice, NATURE_EXACT);
		return;
	}
	function = symbols_at(&scribe->facts->symbols, address);
	if (function && !function_differs(scribe, function))
		note_function(scribe, view, slice, function);
	claim = &note_name(scribe, view, slice, "a kernel address")->claim;
	claim->low = KERNEL_HALF;
	claim->high = SMALL_NEGATIVE;
}

const char *scribe_keep(struct scribe *scribe, char *text)
{
	return *ARRAY_APPEND(scribe->transcript->texts, scribe->transcript->text_count) = text;
}

static size_t size_within(const struct view *view, struct slice slice)
{
	return MIN(slice.size, view->size - MIN(view->size, slice.offset));
}

/* C can test the first bytes. */
static void note_text(struct scribe *scribe, const struct view *view, struct slice slice,
		      char *text)
{
	struct claim *claim = &note_name(scribe, view, slice, scribe_keep(scribe, text))->claim;

	slice.size = MIN(slice.size, 8);
	claim->low = claim->high = view_get(view, slice);
}

void note_string(struct scribe *scribe, const struct view *view, struct slice slice)
{
	int size = size_within(view, slice);
	const char *text = size ? (const char *)view->bytes + slice.offset : "";

	slice.size = MIN(strnlen(text, size) + 1, (size_t)size);
	note_text(scribe, view, slice, xasprintf("\"%.*s\"", size, text));
}

void note_bytes(struct scribe *scribe, const struct view *view, struct slice slice)
{
	slice.size = size_within(view, slice);
	if (slice.size <= 8)
		note_number(scribe, view, slice, NATURE_EXACT);
	else
		note_text(scribe, view, slice,
			  xasprintf("%zu bytes with hash %016lx", slice.size,
				    XXH3_64bits((const char *)view->bytes + slice.offset,
						slice.size)));
}

void note_build(struct scribe *scribe, const struct view *view, const char *what, int step,
		uint64_t value)
{
	note_value(scribe, view, (struct slice){ what }, NATURE_BUILD, value)->since = step;
}

/* Another PMU's counters, such as the TSC of "msr", grow with every instruction. */
static bool grows_with_time(const struct source *source)
{
	return source->kind == SOURCE_CLOCK || source->kind == SOURCE_COUNTER ||
	       source->counts_time || source->is_hardware;
}

enum pace pace_of(const struct scribe *scribe, const struct opened_event *event)
{
	enum pace pace = source_is_async(&event->source) ? PACE_TASKS : PACE_HITS;

	if (grows_with_time(&event->source) || event->attr.freq)
		return PACE_TIMER;
	for (int i = 0; i < MAX_PROGS && event->source.kind == SOURCE_OUTPUT; i++)
		pace = MAX(pace, scribe->progs[i].pace);
	return pace;
}

enum pace record_pace(const struct scribe *scribe, const struct opened_event *writer, uint32_t type)
{
	if (type == PERF_RECORD_SAMPLE || type == PERF_RECORD_LOST ||
	    type == PERF_RECORD_THROTTLE || type == PERF_RECORD_UNTHROTTLE)
		return pace_of(scribe, writer);
	/* Any event's sample may have asked for a deferred chain. */
	return type == PERF_RECORD_SWITCH || type == PERF_RECORD_SWITCH_CPU_WIDE ||
			       type == PERF_RECORD_CALLCHAIN_DEFERRED ?
		       PACE_TASKS :
		       PACE_HITS;
}

enum nature nature_at(const struct scribe *scribe, enum pace pace)
{
	return pace == PACE_TIMER || (pace == PACE_TASKS && scribe->transcript->has_timer) ?
		       NATURE_TICKS :
		       NATURE_COUNT;
}

enum nature count_nature(const struct scribe *scribe, const struct opened_event *event)
{
	if (grows_with_time(&event->source))
		return NATURE_TIME;
	return nature_at(scribe, source_is_async(&event->source) ? PACE_TASKS : PACE_HITS);
}
