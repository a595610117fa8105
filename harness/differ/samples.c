/* The parts of a sample, some of which also end other records. */
#include <time.h>

#include "harness/differ/parts.h"

#define STACK_WORDS 12
#define FRAME_LIMIT 256
#define PERF_CONTEXT_MAX ((uint64_t)-4095)
#define PERF_RECORD_MISC_CPUMODE_MASK 7

/* Clocks that count from the boot lie below this, and those that count from 1970 above. */
#define CALENDAR_NS (1ULL << 59)

struct sample {
	struct scribe *scribe;
	const struct view *view;
	const struct record *record;
	struct opened_event *event;
	enum pace pace;
};

static struct slice part(const struct sample *sample, const char *what, enum part which)
{
	return word_at(what, sample->record->parts[which]);
}

static bool has(const struct sample *sample, enum part which)
{
	return sample->record->parts[which];
}

/* Each boot gives the perf clock another origin, so there a time counts from the one before. */
static void note_time(const struct sample *sample)
{
	struct scribe *scribe = sample->scribe;
	struct opened_event *event = sample->event;
	const struct slice slice = part(sample, "the time", PART_TIME);
	uint64_t time = view_get(sample->view, slice);
	bool is_monotonic = event->attr.use_clockid && event->attr.clockid == CLOCK_MONOTONIC;
	bool is_same_step = event->last_record.step == scribe->step;
	struct observable *era =
		note_name(scribe, sample->view, part(sample, "the clock", PART_TIME),
			  !time		     ? "stopped" :
			  time < CALENDAR_NS ? "since the boot" :
					       "since 1970");

	era->claim.low = time >= CALENDAR_NS ? CALENDAR_NS : !!time;
	era->claim.high = time >= CALENDAR_NS ? INT64_MAX : time ? CALENDAR_NS : 0;
	if (is_monotonic && sample->pace != PACE_TIMER)
		note_value(scribe, sample->view, slice, NATURE_TIME,
			   time - scribe->observations->steps[scribe->step].end_ns)
			->claim.base = (struct measure){ MEASURE_TIME, scribe->step };
	else if (event->last_record.kind && (is_same_step || sample->pace != PACE_TIMER))
		note_value(scribe, sample->view,
			   part(sample, "the time since the record before", PART_TIME), NATURE_TIME,
			   time - event->last_time)
			->claim.base = event->last_record;
	event->last_time = time;
	event->last_record = sample->view->measure;
	event->last_record.offset = slice.offset;
	event->last_record.size = slice.size;
}

static uint64_t frame_at(const struct sample *sample, size_t nth)
{
	return record_get(sample->record, sample->record->parts[PART_CALLCHAIN] + 8 + 8 * nth, 8);
}

static void note_frame(const struct sample *sample, const char *what, size_t nth, size_t index)
{
	const struct view frame = view_nth(sample->view, index);

	note_address(sample->scribe, &frame,
		     word_at(what, sample->record->parts[PART_CALLCHAIN] + 8 + 8 * nth));
}

/*
 * Inlining and tail calls decide which frames a function that differs leaves. A chain through one
 * is compared by its first frame and its repeats, and its depth must not shift the ring.
 */
static void note_kernel_frames(const struct sample *sample, size_t first, size_t end)
{
	struct scribe *scribe = sample->scribe;
	size_t repeats = 0;
	bool differs = false;

	for (size_t i = first; i < end; i++) {
		const struct symbol *function =
			symbols_at(&scribe->facts->symbols, frame_at(sample, i));

		differs |= function && function_differs(scribe, function);
		repeats += i > first && frame_at(sample, i) == frame_at(sample, i - 1);
	}
	if (differs)
		note_build(scribe, sample->view, "the kernel's frames", scribe->step,
			   end - first - repeats);
	if (end - first > 1) {
		const struct slice top =
			word_at("the first kernel frame's repeat",
				sample->record->parts[PART_CALLCHAIN] + 8 + 8 * first);
		bool is_twice = frame_at(sample, first) == frame_at(sample, first + 1);
		struct claim *claim =
			&note_name(scribe, sample->view, top, is_twice ? "twice" : "once")->claim;

		claim->base = claim->seen;
		claim->base.offset += 8;
		claim->low = 0;
		claim->outside = !is_twice;
	}
	for (size_t i = first; i < (differs ? MIN(end, first + 1) : end); i++)
		note_frame(sample, "a kernel frame", i, i - first);
}

static void note_callchain(const struct sample *sample)
{
	size_t count = MIN(record_part(sample->record, PART_CALLCHAIN), FRAME_LIMIT), user = 0;

	if (count && frame_at(sample, 0) == PERF_CONTEXT_KERNEL) {
		for (user = 1; user < count && frame_at(sample, user) < PERF_CONTEXT_MAX;)
			user++;
		note_kernel_frames(sample, 1, user);
	}
	note_number(sample->scribe, sample->view,
		    part(sample, "the callchain's length", PART_CALLCHAIN), NATURE_COUNT);
	/* The cookie that follows this marker counts the entries to the kernel. */
	if (user < count && frame_at(sample, user) == PERF_CONTEXT_USER_DEFERRED)
		count = user + 1;
	for (size_t i = user; i < count; i++)
		note_frame(sample, "a user frame", i, i - user);
}

/*
 * In the kernel, and in the guest's own C code, most registers hold the compiler's leftovers. An
 * optimized kprobe sets only the 16 bits of a selector, and leaves old stack in the rest.
 */
static void note_registers(const struct sample *sample, enum part which, uint64_t mask)
{
	const struct view view = view_nth(sample->view, which);
	const char *what = which == PART_REGS_USER ? "a user register" : "an interrupt register";
	bool in_user =
		which == PART_REGS_USER ||
		(sample->record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
	size_t offset = sample->record->parts[which];

	note_number(sample->scribe, &view, word_at("the registers' ABI", offset), NATURE_EXACT);
	for (mask = record_part(sample->record, which) ? mask : 0; mask; mask &= mask - 1) {
		int number = __builtin_ctzll(mask);
		const struct view each = view_nth(&view, number);

		offset += 8;
		if (number == PERF_REG_X86_IP || (in_user && sample->pace == PACE_HITS))
			note_address(sample->scribe, &each, word_at(what, offset));
		else if (number == PERF_REG_X86_CS || number == PERF_REG_X86_SS)
			note_bytes(sample->scribe, &each, (struct slice){ what, offset, 2 });
	}
}

static void note_stack(const struct sample *sample)
{
	size_t start = sample->record->parts[PART_STACK_USER] + 8;
	size_t size = record_part(sample->record, PART_STACK_USER);
	const struct slice used = word_at("the stack dump's dyn_size", start + size);

	note_number(sample->scribe, sample->view,
		    part(sample, "the stack dump's size", PART_STACK_USER), NATURE_EXACT);
	if (!size || sample->pace != PACE_HITS)
		return;
	note_number(sample->scribe, sample->view, used, NATURE_EXACT);
	size = MIN(size, view_get(sample->view, used));
	for (size_t i = 0; i < MIN(size / 8, STACK_WORDS); i++) {
		const struct view word = view_nth(sample->view, i);

		note_address(sample->scribe, &word, word_at("the stack dump", start + 8 * i));
	}
}

static void note_task_parts(const struct sample *sample)
{
	size_t tid = sample->record->parts[PART_TID];

	if (tid) {
		note_task(sample->scribe, sample->view, (struct slice){ "the pid", tid, 4 });
		note_task(sample->scribe, sample->view, (struct slice){ "the tid", tid + 4, 4 });
	}
	if (has(sample, PART_CPU))
		note_number(sample->scribe, sample->view, part(sample, "the cpu", PART_CPU),
			    NATURE_EXACT);
	if (has(sample, PART_CGROUP))
		note_cgroup(sample->scribe, sample->view, part(sample, "the cgroup", PART_CGROUP));
}

/* What depends on the instruction at which the sample was taken. */
static void note_place(const struct sample *sample, bool is_own)
{
	static const struct {
		enum part part;
		const char *what;
		void (*note)(struct scribe *scribe, const struct view *view, struct slice slice);
	} words[] = {
		{ PART_IP, "the ip", note_address },
		{ PART_ADDR, "the addr", note_address },
		{ PART_PHYS_ADDR, "the physical address", note_presence },
		{ PART_DATA_PAGE_SIZE, "the data page size", note_bytes },
		{ PART_CODE_PAGE_SIZE, "the code page size", note_bytes },
	};
	const struct event_attr *attr = &sample->event->attr;

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (has(sample, words[i].part))
			words[i].note(sample->scribe, sample->view,
				      part(sample, words[i].what, words[i].part));
	}
	if (has(sample, PART_CALLCHAIN))
		note_callchain(sample);
	if (has(sample, PART_RAW) && is_own)
		note_raw(sample->scribe, sample->view, sample->record->parts[PART_RAW]);
	if (has(sample, PART_REGS_USER))
		note_registers(sample, PART_REGS_USER, attr->sample_regs_user);
	if (has(sample, PART_REGS_INTR))
		note_registers(sample, PART_REGS_INTR, attr->sample_regs_intr);
	if (has(sample, PART_STACK_USER))
		note_stack(sample);
}

void note_parts(struct scribe *scribe, const struct view *view, const struct record *record,
		bool is_own)
{
	static const struct {
		enum part part;
		const char *what;
		void (*note)(struct scribe *scribe, const struct view *view, struct slice slice);
	} words[] = {
		{ PART_IDENTIFIER, "the identifier", note_event_id },
		{ PART_ID, "the id", note_event_id },
		{ PART_STREAM_ID, "the stream_id", note_event_id },
		{ PART_BRANCH_STACK, "the number of branches", note_bytes },
		{ PART_WEIGHT, "the weight", note_bytes },
		{ PART_DATA_SRC, "the data_src", note_bytes },
		{ PART_TRANSACTION, "the transaction", note_bytes },
		{ PART_AUX, "the AUX size", note_bytes },
	};
	struct opened_event *event = &scribe->events[view->event];
	const struct step *open = &scribe->program->steps[event->step];
	const struct sample sample = { scribe, view, record, event,
				       record_pace(scribe, event, record->type) };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (has(&sample, words[i].part))
			words[i].note(scribe, view, part(&sample, words[i].what, words[i].part));
	}
	if (sample.pace != PACE_TIMER || (open->task <= PID_SELF && !event->attr.inherit))
		note_task_parts(&sample);
	if (has(&sample, PART_TIME))
		note_time(&sample);
	if (has(&sample, PART_PERIOD))
		note_number(scribe, view, part(&sample, "the period", PART_PERIOD),
			    event->source.counts_time	       ? NATURE_TIME :
			    event->source.kind == SOURCE_CLOCK ? NATURE_COUNT :
								 nature_at(scribe, sample.pace));
	/* With a frequency, which hit makes the second sample depends on how quickly they come. */
	if (has(&sample, PART_READ) && is_own && !event->attr.freq)
		note_counters(scribe, view, record->parts[PART_READ], sample.pace);
	if (sample.pace != PACE_TIMER)
		note_place(&sample, is_own);
}
