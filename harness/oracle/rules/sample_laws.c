/* record and scope: what holds for a sample of any event that the model follows, whichever hit made
 * it. */
#include "harness/oracle/model/trace_event.h"
#include "harness/oracle/rules/rules.h"
#include "harness/program/target.h"

static const struct promise AGREES = {
	.rule = RULE_RECORD,
	.text = "The fields of a sample describe one moment, and those that only hardware fills "
		"are empty (kernel/events/core.c, perf_prepare_sample)."
};
static const struct promise EXCLUDES = {
	.rule = RULE_SCOPE,
	.text = "An event leaves out what its exclude bits name (perf_event_open(2), "
		"exclude_kernel), and what its filter does not match."
};
static const struct promise FETCHES = { .rule = RULE_RECORD,
					.text = "$stack, $stackN, $argN and $retval are the "
						"registers and words that they stand for "
						"(Documentation/trace/kprobetrace.rst)." };

/* The older half of PERF_MEM_NA. */
#define NO_DATA_SOURCE 0x05080021

struct sample {
	struct judge *judge;
	const struct event *event;
	const struct record *record;
	int actor; /* whose it is, if that is known; or NONE */
};

static struct check field(const struct sample *sample, const struct promise *promise,
			  const char *what, size_t offset, size_t size)
{
	return check_of(promise, what, sample->event,
			record_measure(sample->judge, sample->record, offset, size));
}

/* An @offset of 0 is that of a part that the sample lacks. */
static void expect_field(const struct sample *sample, const char *what, size_t offset, size_t size,
			 uint64_t value)
{
	if (offset)
		expect_value(sample->judge, field(sample, &AGREES, what, offset, size),
			     record_get(sample->record, offset, size), value);
}

static void expect_same(const struct sample *sample, const char *what, size_t offset, size_t other,
			size_t size)
{
	if (offset && other)
		expect_offset(
			sample->judge, field(sample, &AGREES, what, offset, size),
			record_get(sample->record, offset, size),
			(struct offset_from){
				.base = record_measure(sample->judge, sample->record, other, size),
				.value = record_get(sample->record, other, size) });
}

/* By a known defect, a kprobe_multi link's registers have the flags that were on the stack. */
static bool has_stray_bit(const struct sample *sample)
{
	if (sample->event->source.kind != SOURCE_OUTPUT ||
	    !(sample->record->misc & PERF_RECORD_MISC_EXACT_IP))
		return false;
	for_each_linked_site(site, sample->judge->model) {
		if (site->source.is_kprobe)
			return judge_imitates(sample->judge, STRAY_EXACT_IP);
	}
	return false;
}

/* BPF output has the registers that its program was given. */
static bool has_exact_ip(const struct sample *sample)
{
	bool is_output = sample->event->source.kind == SOURCE_OUTPUT;

	for_each_event(event, sample->judge->model) {
		if (is_counter(event) && event->attr.precise_ip > 1 &&
		    (event == sample->event || (is_output && event->past.progs &&
						sample->record->misc & PERF_RECORD_MISC_EXACT_IP)))
			return true;
	}
	return false;
}

/* Probes and tracepoints ignore exclude_user, and BPF output ignores both. */
static void check_mode(const struct sample *sample)
{
	const struct event *event = sample->event;
	const struct record *record = sample->record;
	struct range modes = between(PERF_RECORD_MISC_KERNEL, PERF_RECORD_MISC_USER);
	size_t ip = record->parts[PART_IP], tid = record->parts[PART_TID];
	/* A PMI can skid out of the mode that it counts, but a PEBS record cannot. */
	bool obeys = event->source.kind != SOURCE_OUTPUT &&
		     (!is_counter(event) || event->attr.precise_ip);

	if (has_stray_bit(sample) ||
	    !expect_value(
		    sample->judge, field(sample, &AGREES, "wrong misc bits in a sample", 5, 1),
		    record->misc >> 8, has_exact_ip(sample) ? PERF_RECORD_MISC_EXACT_IP >> 8 : 0))
		return;
	if (obeys && event->attr.exclude_kernel)
		modes.low = PERF_RECORD_MISC_USER;
	else if (obeys && event->attr.exclude_user && !source_is_tracing(&event->source))
		modes.high = PERF_RECORD_MISC_KERNEL;
	if (expect_range(sample->judge,
			 field(sample, &EXCLUDES, "sample from an excluded CPU mode", 4, 1),
			 (uint8_t)record->misc, modes) &&
	    ip)
		expect_field(sample, "ip does not fit the CPU mode", ip + 7, 1,
			     is_in_user_mode(record) ? 0 : 0xff);
	if (event->source.kind == SOURCE_CLOCK && event->attr.exclude_idle && tid &&
	    event->ns == NONE)
		expect_range(sample->judge,
			     field(sample, &EXCLUDES, "sample of the idle task", tid, 4),
			     record_get(record, tid, 4), at_least(1));
}

/* By a known defect, the ABI comes from user registers, which a kernel thread has never had. */
static bool has_32_bit_abi(const struct sample *sample)
{
	return record_part(sample->record, PART_REGS_INTR) == PERF_SAMPLE_REGS_ABI_32 &&
	       sample->actor == NONE &&
	       (is_cpu_event(sample->event) || sample->event->source.is_about_a_task) &&
	       judge_imitates(sample->judge, KTHREAD_REGS_ARE_32_BIT);
}

static uint64_t abi_of(const struct sample *sample, enum part part)
{
	const struct block *block = &sample->judge->model->block;
	bool may_be_32 = false;

	for (int i = 0; i < block->count; i++)
		may_be_32 |= target_is_i386(block->steps[i].target) && step_hits(&block->steps[i]);
	if (may_be_32 && record_part(sample->record, part) == PERF_SAMPLE_REGS_ABI_32)
		return PERF_SAMPLE_REGS_ABI_32;
	return part == PART_REGS_INTR && has_32_bit_abi(sample) ? PERF_SAMPLE_REGS_ABI_32 :
								  PERF_SAMPLE_REGS_ABI_64;
}

static void check_registers(const struct sample *sample)
{
	const struct event_attr *attr = &sample->event->attr;
	const struct record *record = sample->record;

	if (record->parts[PART_REGS_INTR])
		expect_field(sample, "wrong ABI of the interrupt registers",
			     record->parts[PART_REGS_INTR], 8, abi_of(sample, PART_REGS_INTR));
	expect_same(
		sample, "ip and registers differ", record->parts[PART_IP],
		record_register(record, PART_REGS_INTR, attr->sample_regs_intr, PERF_REG_X86_IP),
		8);
	if (!is_in_user_mode(record))
		return;
	expect_field(sample, "wrong user register", record->parts[PART_REGS_USER], 8,
		     abi_of(sample, PART_REGS_USER));
	expect_same(
		sample, "ip and registers differ", record->parts[PART_IP],
		record_register(record, PART_REGS_USER, attr->sample_regs_user, PERF_REG_X86_IP),
		8);
}

static void check_addresses(const struct sample *sample)
{
	const struct event *event = sample->event;
	const uint16_t *parts = sample->record->parts;
	bool has_address = is_breakpoint(event) || event->source.kind == SOURCE_FAULT ||
			   (event->attr.type == PERF_TYPE_SOFTWARE &&
			    event->attr.config == PERF_COUNT_SW_PAGE_FAULTS_MAJ);

	if (!has_address) {
		expect_field(sample, "wrong addr", parts[PART_ADDR], 8, 0);
		expect_field(sample, "wrong phys_addr", parts[PART_PHYS_ADDR], 8, 0);
		expect_field(sample, "wrong data page size", parts[PART_DATA_PAGE_SIZE], 8, 0);
	} else if (parts[PART_PHYS_ADDR] && record_part(sample->record, PART_PHYS_ADDR)) {
		expect_same(sample, "wrong phys_addr", parts[PART_PHYS_ADDR], parts[PART_ADDR], 1);
	}
}

/* A step may move its task, and the executor looks only afterwards. */
static void check_task(const struct sample *sample)
{
	const struct model *model = sample->judge->model;
	const struct actor_state *task = &model->state.actors[sample->actor];
	const uint16_t *parts = sample->record->parts;

	expect_task(sample->judge, field(sample, &AGREES, "wrong pid", parts[PART_TID], 4),
		    record_get(sample->record, parts[PART_TID], 4), sample->actor, true);
	if (model->block.changes || model->had_hotplug)
		return;
	expect_field(sample, "wrong cpu", parts[PART_CPU], 8, task->cpu);
	expect_field(sample, "wrong cgroup", parts[PART_CGROUP], 8,
		     model->facts->cgroup_ids[task->cgroup]);
}

static void check_filter(const struct sample *sample)
{
	struct filter_result result =
		sample_filter(sample->judge->model, sample->event, sample->record);

	sample->judge->variants_met |= result.variants_met;
	if (!skipped(sample->judge, RULE_SCOPE,
		     cause_if(result.passes == MAYBE, CAUSE_UNMODELLED_FILTER)))
		expect_value(sample->judge,
			     check_of(&EXCLUDES, "sample that the filter rules out", sample->event,
				      NO_MEASURE),
			     result.passes == NO, false);
}

static void check_raw(const struct sample *sample)
{
	const struct event *event = sample->event;
	const struct record *record = sample->record;
	size_t at = record->parts[PART_RAW] + 4;

	if (!source_is_tracing(&event->source)) {
		if (event->source.kind != SOURCE_OUTPUT)
			expect_field(sample, "wrong raw data", at - 4, 8, 4);
		return;
	}
	if (!event->source.is_local)
		expect_field(sample, "wrong raw data", at + ENTRY_TYPE, 2, event->source.key);
	if (sample->actor != NONE)
		expect_same(sample, "wrong raw data", at + ENTRY_PID, record->parts[PART_TID] + 4,
			    4);
	if (event->filter && !event->now.changed_by[EVENT_FILTER])
		check_filter(sample);
}

/* Their values need not be known. A read that faults leaves whatever was there. */
static void check_fetch_twins(struct judge *judge, const struct event *event,
			      const struct record *record)
{
	const struct source *source = &event->source;
	size_t at[MAX_FETCH_ARGS + 1];
	struct fetch fetch;

	if (!source->has_fetch || !record->parts[PART_RAW])
		return;
	/* fail_nth also counts copies from user space, and fails one of them. */
	if (skipped(judge, RULE_RECORD,
		    cause_if(judge->model->block.injects, CAUSE_INJECTED_FAILURE)))
		return;
	source_fetch(source, &fetch);
	at[0] = record->parts[PART_RAW] + 4 + ENTRY_FIELDS + (source->on_return ? 16 : 8);
	for (unsigned int i = 0; i < fetch.count; i++) {
		const struct fetch_arg *arg = &fetch.args[i];

		at[i + 1] = at[i] + (size_t)arg->size * MAX(arg->count, 1);
		for (unsigned int j = 0; j < i; j++) {
			size_t size = MIN(arg->size, fetch.args[j].size);

			if (!fetch_args_agree(arg, &fetch.args[j], source->on_return))
				continue;
			expect_offset(judge,
				      check_of(&FETCHES, "two fetches from one place differ", event,
					       record_measure(judge, record, at[i], size)),
				      record_get(record, at[i], size),
				      (struct offset_from){
					      .base = record_measure(judge, record, at[j], size),
					      .value = record_get(record, at[j], size),
					      .meaning = "the other argument" });
		}
	}
}

void check_sample_laws(struct judge *judge)
{
	for_each_sample(record, judge->model) {
		const struct sample sample = { .judge = judge,
					       .event = &judge->model->events[record->event],
					       .record = record,
					       .actor = sample_actor(judge->model, record) };

		if (skipped(judge, RULE_RECORD,
			    cause_if(sample.event->source.is_hardware, CAUSE_HARDWARE)))
			continue;
		check_mode(&sample);
		check_registers(&sample);
		check_addresses(&sample);
		if (sample.actor != NONE)
			check_task(&sample);
		if (record->parts[PART_RAW])
			check_raw(&sample);
		check_fetch_twins(judge, sample.event, record);
		expect_field(&sample, "wrong weight", record->parts[PART_WEIGHT], 8, 0);
		expect_field(&sample, "wrong transaction", record->parts[PART_TRANSACTION], 8, 0);
		expect_field(&sample, "wrong data_src", record->parts[PART_DATA_SRC], 4,
			     NO_DATA_SOURCE);
		expect_field(&sample, "AUX data without a tracer", record->parts[PART_AUX], 8, 0);
	}
}
