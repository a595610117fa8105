/* record: a sample's fields are those of the hit that made it. */
#include <string.h>

#include "harness/oracle/model/trace_event.h"
#include "harness/oracle/rules/rules.h"
#include "harness/program/bpf.h"

static const struct promise FIELDS = {
	.rule = RULE_RECORD,
	.text = "A sample holds the ip, task, address, period, registers, stack and raw data "
		"of its own hit (perf_event_open(2), PERF_RECORD_SAMPLE)."
};

#define SYSCALL_SECOND_ARGUMENT 24

/* A kprobe's registers point just past its int3, which follows an ENDBR if there is one. */
#define KPROBE_IP_SLACK 5

struct sample {
	struct judge *judge;
	const struct event *event;
	const struct record *record;
	const struct hit *hit;
	bool arg_known;
};

static struct check field(const struct sample *sample, const char *what, size_t offset, size_t size)
{
	return check_of(&FIELDS, what, sample->event,
			record_measure(sample->judge, sample->record, offset, size));
}

static bool expect_field(const struct sample *sample, const char *what, size_t offset, size_t size,
			 uint64_t value)
{
	return expect_value(sample->judge, field(sample, what, offset, size),
			    record_get(sample->record, offset, size), value);
}

static void expect_part(const struct sample *sample, const char *what, enum part part,
			uint64_t value)
{
	if (sample->record->parts[part])
		expect_field(sample, what, sample->record->parts[part], 8, value);
}

static void expect_kprobe_site(const struct sample *sample, const char *what, size_t offset)
{
	const struct source *source = &sample->event->source;
	/* An fprobe's is the return address of the function's ftrace call. */
	uint64_t last = source->is_fprobe ? sample->judge->model->facts->body_offset :
					    source->offset + KPROBE_IP_SLACK;

	expect_offset(sample->judge, field(sample, what, offset, 8),
		      record_get(sample->record, offset, 8),
		      in_function(sample->judge, source->address, source->offset, last));
}

static void expect_ip(const struct sample *sample, const char *what, size_t offset)
{
	if (!sample->hit->in_kernel)
		expect_field(sample, what, offset, 8, sample->hit->user_ip);
	else if (sample->hit->moment == AT_KERNEL_ENTRY &&
		 sample->event->source.kind == SOURCE_KPROBE)
		expect_kprobe_site(sample, what, offset);
	else
		expect_offset(sample->judge, field(sample, what, offset, 8),
			      record_get(sample->record, offset, 8),
			      (struct offset_from){
				      .low = INT32_MIN, .high = -1, .meaning = "kernel text" });
}

static bool user_register(const struct sample *sample, int number, uint64_t *value)
{
	struct hit other = *sample->hit;
	uint64_t others;

	/* A trap in the kernel counts as an NMI, where these read as -1 or are not looked for. */
	if (sample->hit->in_kernel &&
	    (number == PERF_REG_X86_BX || number == PERF_REG_X86_R12 || number == PERF_REG_X86_BP))
		return false;
	other.arg++;
	return hit_register(sample->hit, number, value) && hit_register(&other, number, &others) &&
	       (sample->arg_known || *value == others);
}

static void check_registers(const struct sample *sample, enum part part, uint64_t mask)
{
	const char *what =
		part == PART_REGS_USER ? "wrong user register" : "wrong interrupt register";
	size_t offset = sample->record->parts[part];
	uint64_t value;

	if (!offset || !expect_field(sample, what, offset, 8,
				     target_is_i386(sample->hit->target) ? PERF_SAMPLE_REGS_ABI_32 :
									   PERF_SAMPLE_REGS_ABI_64))
		return;
	for (int number = 0; number < PERF_REG_X86_MAX; number++) {
		if (!(mask & BIT(number)))
			continue;
		offset += 8;
		if (part == PART_REGS_INTR && number == PERF_REG_X86_IP)
			expect_ip(sample, what, offset);
		else if ((part == PART_REGS_USER || !sample->hit->in_kernel) &&
			 user_register(sample, number, &value))
			expect_field(sample, what, offset, 8, value);
	}
}

/* The whole of the hit's own stack is present, and ends with a known word. */
static void check_stack(const struct sample *sample)
{
	static const char what[] = "wrong user stack";
	size_t offset = sample->record->parts[PART_STACK_USER];
	uint64_t asked = sample->event->attr.sample_stack_user;
	uint64_t depth = STACK_TOP(sample->hit->actor) - sample->hit->user_sp;

	/* A dump is cut short at the end of the address space, and to keep the record
	 * under 64 KiB. */
	if (offset && target_is_i386(sample->hit->target)) {
		expect_range(sample->judge, field(sample, what, offset, 8),
			     record_get(sample->record, offset, 8), between(!!asked, asked));
		return;
	}
	if (!offset || asked > 60000 || !expect_field(sample, what, offset, 8, asked) || !asked)
		return;
	expect_range(sample->judge, field(sample, what, offset + 8 + asked, 8),
		     record_get(sample->record, offset + 8 + asked, 8),
		     between(MIN(asked, depth), asked));
	for (uint64_t at = 0, word; at < MIN(asked, depth); at += 8) {
		if (hit_stack_word(sample->hit, sample->hit->user_sp + at, &word))
			expect_field(sample, what, offset + 8 + at, 8, word);
	}
}

/* Leaves in @entry what holds for any argument. */
static void forget_argument(const struct source *source, struct entry *entry)
{
	size_t first = source->has_fetch ? ENTRY_FIELDS + 8 : SYSCALL_SECOND_ARGUMENT;

	memset(entry->is_known + first, false, ENTRY_LIMIT - first);
}

/* The layouts are those of the events' "format" files. */
static void check_raw(const struct sample *sample)
{
	static const char what[] = "wrong raw data";
	const struct source *source = &sample->event->source;
	size_t at = sample->record->parts[PART_RAW] + 4;
	struct entry entry;
	uint64_t value;

	if (!source->key)
		return;
	if (sample->event->ns == NONE)
		expect_task(sample->judge, field(sample, what, at + ENTRY_PID, 4),
			    record_get(sample->record, at + ENTRY_PID, 4), sample->hit->actor,
			    false);
	if (source->kind == SOURCE_KPROBE)
		expect_kprobe_site(sample, what, at + ENTRY_FIELDS);
	if (source->kind == SOURCE_UPROBE && source->has_fetch &&
	    strstr(source->definition->fetch, "@+") &&
	    judge_imitates(sample->judge, FILE_OFFSET_COUNTS_TWICE))
		return;
	entry_of_hit(sample->judge->model, source, sample->hit, &entry);
	if (!sample->arg_known)
		forget_argument(source, &entry);
	if (entry.size && !expect_field(sample, "wrong size of raw data", at - 4, 4,
					roundup(entry.size + 4, 8) - 4))
		return;
	for (size_t offset = ENTRY_FIELDS, size; offset < ENTRY_LIMIT; offset += MAX(size, 1)) {
		for (size = 8 - offset % 8; size && !entry_get(&entry, offset, size, &value);)
			size--;
		if (size)
			expect_field(sample, what, at + offset, size, value);
	}
}

static void check_origin(const struct sample *sample)
{
	const struct record *record = sample->record;
	const struct actor_state *task = &sample->judge->model->state.actors[sample->hit->actor];
	size_t tid = record->parts[PART_TID];

	for (size_t half = 0; half <= 4 && tid; half += 4)
		expect_task(sample->judge,
			    field(sample, half ? "wrong tid" : "wrong pid", tid + half, 4),
			    record_get(record, tid + half, 4), sample->hit->actor, !half);
	expect_part(sample, "wrong cpu", PART_CPU, task->cpu);
	if (record->parts[PART_CGROUP])
		expect_offset(
			sample->judge, field(sample, "wrong cgroup", record->parts[PART_CGROUP], 8),
			record_part(record, PART_CGROUP),
			(struct offset_from){
				.base = note_measure(sample->judge, MEASURE_CGROUP, task->cgroup, 0,
						     0),
				.value = sample->judge->model->facts->cgroup_ids[task->cgroup] });
}

/* Each copy of an event has an id of its own, which is handed out later. */
static void check_stream(const struct sample *sample)
{
	const struct event *event = sample->event;
	const struct record *record = sample->record;
	bool is_copy = sample->hit->actor != event->ctx;

	if (is_copy && record > sample->judge->model->records &&
	    record[-1].type == PERF_RECORD_LOST && event->attr.sample_id_all &&
	    judge_imitates(sample->judge, LOST_RESETS_STREAM_ID))
		is_copy = false;
	expect_offset(sample->judge,
		      field(sample, "wrong stream_id", record->parts[PART_STREAM_ID], 8),
		      record_part(record, PART_STREAM_ID),
		      (struct offset_from){
			      .base = note_measure(sample->judge, MEASURE_ID, event->index, 0, 0),
			      .value = event->id,
			      .low = is_copy,
			      .high = is_copy ? INT64_MAX : 0 });
}

static void check_hit(const struct sample *sample)
{
	const struct event *event = sample->event;
	const struct record *record = sample->record;
	const struct hit *hit = sample->hit;

	check_origin(sample);
	expect_field(sample, "wrong CPU mode", 4, 1,
		     hit->in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER);
	if (record->parts[PART_IP])
		expect_ip(sample, "wrong ip", record->parts[PART_IP]);
	if (event->source.kind != SOURCE_OUTPUT)
		expect_part(sample, "wrong addr", PART_ADDR, hit_address(event, hit));
	if (record->parts[PART_STREAM_ID] && event->past.had_children &&
	    !event->unknown[EVENT_ORIGINAL] && !is_cpu_event(event))
		check_stream(sample);
	check_registers(sample, PART_REGS_USER, event->attr.sample_regs_user);
	check_registers(sample, PART_REGS_INTR, event->attr.sample_regs_intr);
	check_stack(sample);
	if (record->parts[PART_RAW])
		check_raw(sample);
	/* The page may not have been touched yet when its first instruction traps. */
	if (!hit->in_kernel && hit->moment != AT_EXECUTE && !in_race(sample->judge->model))
		expect_part(sample, "wrong code page size", PART_CODE_PAGE_SIZE, GUEST_PAGE);
	if (hit->moment != AT_STORE || event->source.kind == SOURCE_OUTPUT)
		return;
	expect_part(sample, "wrong data page size", PART_DATA_PAGE_SIZE, GUEST_PAGE);
	if (record->parts[PART_PHYS_ADDR])
		expect_range(sample->judge,
			     field(sample, "wrong phys_addr", record->parts[PART_PHYS_ADDR], 8),
			     record_part(record, PART_PHYS_ADDR), at_least(GUEST_PAGE));
}

static void check_output(const struct sample *sample, unsigned int position)
{
	const struct prediction *now = &sample->event->now;
	size_t at = sample->record->parts[PART_RAW] + 4;

	if (!sample->record->parts[PART_RAW])
		return;
	expect_field(sample, "wrong BPF output", at - 4, 4, 20);
	expect_field(sample, "wrong BPF output", at, 8, BPF_OUTPUT_MAGIC);
	if (now->in_order && !now->racing && position < now->listed)
		expect_field(sample, "wrong BPF output", at + 8, 8, now->list[position].run);
}

/* With a fixed period, a software event reports the weight of the hit, which is 1. */
static void check_period(const struct sample *sample)
{
	const struct event *event = sample->event;
	uint64_t period = record_part(sample->record, PART_PERIOD);

	if (!sample->record->parts[PART_PERIOD] || event->attr.freq ||
	    skipped(sample->judge, RULE_RECORD,
		    cause_if(event->source.is_hardware || event->source.counts_time,
			     CAUSE_UNMODELLED_SOURCE)))
		return;
	if (is_counter(event))
		expect_range(sample->judge,
			     field(sample, "wrong period", sample->record->parts[PART_PERIOD], 8),
			     MIN(period, UNBOUNDED), event->past.periods);
	else if (event->source.kind != SOURCE_CLOCK)
		expect_part(sample, "wrong period", PART_PERIOD, 1);
	else if (!event->past.period_changed ||
		 (period == event->attr.sample_period &&
		  judge_imitates(sample->judge, TIMER_KEEPS_LAST_PERIOD)))
		expect_part(sample, "wrong period", PART_PERIOD, event->attr.sample_period);
	else if (!skipped(sample->judge, RULE_RECORD,
			  event->unknown[EVENT_PERIOD] ?:
				  cause_if(event->now.changed_by[EVENT_PERIOD], CAUSE_SAME_STEP)))
		expect_range(sample->judge,
			     field(sample, "wrong period after IOC_PERIOD",
				   sample->record->parts[PART_PERIOD], 8),
			     MAX(period, MIN_CLOCK_PERIOD), event->period);
}

void check_sample_fields(struct judge *judge)
{
	for_each_sample(record, judge->model) {
		const struct event *event = &judge->model->events[record->event];
		struct sample sample = { .judge = judge,
					 .event = event,
					 .record = record,
					 .hit = sample_hit(judge->model, record),
					 .arg_known = event->now.in_order };

		if (event->source.kind == SOURCE_OUTPUT)
			check_output(&sample, record->position);
		else
			check_period(&sample);
		judge->tally->samples_tight += !!sample.hit;
		if (sample.hit)
			check_hit(&sample);
		else
			skipped(judge, RULE_RECORD, why_no_hit(event));
	}
}
