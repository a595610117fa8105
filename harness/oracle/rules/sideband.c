/* sideband: the records about tasks, mappings, cgroups and BPF programs. */
#include <string.h>

#include "harness/oracle/model/sideband.h"
#include "harness/oracle/rules/reader.h"
#include "harness/oracle/rules/rules.h"

static const struct promise DELIVERY = {
	.rule = RULE_SIDEBAND,
	.text = "An attr bit such as task, comm or namespaces turns on its kind of record "
		"(perf_event_open(2), Arguments): one for each such thing in the event's scope, "
		"and no others."
};

#define KSYMBOL_TYPE_BPF 1

static int subject_of(const struct reader *reader, const struct record *record)
{
	return model_actor_of(reader->judge->model, reader->event,
			      record_get(record, tid_offset(record), 4));
}

static bool answers(const struct reader *reader, const struct record *record,
		    const struct sideband *expected)
{
	if (record->type != expected->type)
		return false;
	if (record->type == PERF_RECORD_BPF_EVENT)
		return record_get(record, 8, 2) == expected->detail &&
		       record_get(record, 12, 4) == expected->key;
	if (record->type == PERF_RECORD_KSYMBOL)
		return record_get(record, 20, 2) == KSYMBOL_TYPE_BPF &&
		       record_get(record, 22, 2) == expected->detail - 1;
	if (is_mapping(record) && record_get(record, 16, 8) != expected->key)
		return false;
	/* For one task's event, a record about another is a wrong answer, not a stranger. */
	return expected->subject == NONE || subject_of(reader, record) == expected->subject ||
	       (!is_cpu_event(reader->event) && !in_race(reader->judge->model));
}

/* From Linux 6.18, the first hit of a uprobe on a long NOP maps a page near it. */
static bool is_trampoline(const struct reader *reader, const struct record *record)
{
	static const char name[] = "[uprobes-trampo"; /* perf_event_mmap_event() keeps 15 bytes */
	const struct block *block = &reader->judge->model->block;
	size_t offset = name_offset(record);
	bool hits_nop = false;

	for (int i = 0; i < block->count; i++)
		hits_nop |=
			block->steps[i].op == OP_HIT && (block->steps[i].target == TARGET_NOP5 ||
							 block->steps[i].target == TARGET_NOP10);
	return hits_nop && offset + sizeof(name) <= record->size &&
	       !memcmp(record->bytes + offset, name, sizeof(name));
}

static bool may_defer(const struct model *model)
{
	for_each_event(event, model) {
		if (event->attr.defer_callchain &&
		    event->attr.sample_type & PERF_SAMPLE_CALLCHAIN &&
		    !event->attr.exclude_callchain_user)
			return true;
	}
	return false;
}

/* The kernel's own threads, and the actors' C library, cause records too. */
static bool needs_cause(const struct reader *reader, const struct record *record)
{
	uint64_t address = record_get(record, 16, 8);

	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return address == REGION_BASE ||
		       (address >= TARGET_BASE(0) && address < WATCHED_BASE &&
			!is_trampoline(reader, record));
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
	case PERF_RECORD_COMM:
	case PERF_RECORD_NAMESPACES:
	case PERF_RECORD_READ:
		return !is_cpu_event(reader->event) || subject_of(reader, record) != NONE;
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		return !event_may_be_throttled(reader->judge->model, reader->event) &&
		       !reader->event->past.watched_elsewhere;
	case PERF_RECORD_CGROUP:
		return true;
	case PERF_RECORD_CALLCHAIN_DEFERRED:
		return !reader->event->now.may_be_enabled || !may_defer(reader->judge->model);
	default:
		return record->type != PERF_RECORD_LOST && !reader->event->now.may_be_enabled;
	}
}

static void expect_one_more(struct reader *reader, int ring, uint32_t type, const char *format,
			    int more)
{
	unsigned int count = count_records(reader->judge->model, ring, reader->event->index, type);

	expect_records(reader->judge, about(reader, &DELIVERY, format, type), ring, type,
		       more > 0 ? at_least(count + 1) : between(0, count - 1));
}

/* The leader writes these for its group, whichever member samples too fast. */
static bool is_throttling_of_group(const struct reader *reader, const struct record *record)
{
	const struct model *model = reader->judge->model;

	if ((record->type != PERF_RECORD_THROTTLE && record->type != PERF_RECORD_UNTHROTTLE) ||
	    kernel_has(model->facts, THROTTLES_WHOLE_GROUPS) == NO)
		return false;
	/* A member may have been closed, or have lost its leader, since it throttled the group. */
	for_each_event(member, model) {
		if (member != reader->event && event_may_be_throttled(model, member) &&
		    member->past.first_leader == reader->event->past.first_leader)
			return true;
	}
	return false;
}

static enum cause subjects_unknown(const struct event *event)
{
	if (event->ns != NONE && is_cpu_event(event))
		return CAUSE_PID_NAMESPACE;
	return cause_if(event->now.racing, CAUSE_RACE);
}

/* @open has a bit for each record that is due and has not come yet. */
static void check_arrival(struct reader *reader, const struct record *record, unsigned int *open)
{
	const struct event *event = reader->event;

	check_own_contents(reader, record);
	if (is_throttling_of_group(reader, record))
		return;
	if (!attr_asks_for(&event->attr, record->type)) {
		expect_one_more(reader, record->ring, record->type,
				"%s record that was not asked for", -1);
		return;
	}
	if (skipped(reader->judge, RULE_SIDEBAND, subjects_unknown(event))) {
		*open = 0;
		return;
	}
	for (unsigned int i = 0; i < event->now.sideband_count; i++) {
		if (*open & BIT(i) && answers(reader, record, &event->now.sideband[i])) {
			*open &= ~BIT(i);
			check_contents(reader, record, &event->now.sideband[i]);
			return;
		}
	}
	if (needs_cause(reader, record))
		expect_one_more(reader, record->ring, record->type, "%s record without a cause",
				-1);
}

static void check_event(struct reader *reader)
{
	const struct event *event = reader->event;
	const struct model *model = reader->judge->model;
	unsigned int open = BIT(event->now.sideband_count) - 1;

	for_each_record(record, model) {
		if (record->event == event->index && record->well_formed &&
		    record->type != PERF_RECORD_SAMPLE && name_of(record_names, record->type))
			check_arrival(reader, record, &open);
	}
	if (!event_rings(event) || !(event->now.sideband_count || event->attr.context_switch) ||
	    skipped(reader->judge, RULE_SIDEBAND,
		    event_records_unseen(model, event) ?: subjects_unknown(event)))
		return;
	for (unsigned int i = 0; i < event->now.sideband_count; i++) {
		const struct sideband *expected = &event->now.sideband[i];

		if (open & BIT(i) && expected->due == YES &&
		    !skipped(reader->judge, RULE_SIDEBAND,
			     cause_if(model->block.steps->fail, CAUSE_INJECTED_FAILURE)))
			expect_one_more(reader, event->rb, expected->type,
					expected->type == PERF_RECORD_READ ?
						"no %s record at child exit" :
						"no %s record",
					1);
	}
	if (event->attr.context_switch)
		check_switches(reader);
}

void check_sideband(struct judge *judge)
{
	for_each_event(event, judge->model)
		check_event(&(struct reader){ .judge = judge, .event = event });
}
