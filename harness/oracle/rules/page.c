/* read: the control page of a ring. */
#include <string.h>

#include "harness/oracle/rules/rules.h"

static const struct promise SHAPE = {
	.rule = RULE_READ,
	.text = "The control page gives the place and size of the ring (perf_event_open(2), MMAP "
		"layout), and names no counter for a software event."
};
static const struct promise VALUES = {
	.rule = RULE_READ,
	.text = "The control page holds the event's count and times as they were when it was last "
		"mapped, reset or scheduled in (kernel/events/core.c, perf_event_update_userpage)."
};
static const struct promise LOCK = {
	.rule = RULE_READ,
	.text = "The lock of the control page is a seqlock (perf_event_open(2), MMAP layout), so "
		"it is odd only during an update, and changes with each."
};

#define CAP_BIT0_IS_DEPRECATED 2

/* The cap_user_* bits tell of the machine. That of rdpmc means nothing while the index is 0. */
#define CAP_USER_BITS 0x3c

struct page {
	struct judge *judge;
	const struct event *event;
	const struct ring *ring;
	struct page_memory *memory;
};

static uint64_t get(const struct wire_page *page, size_t offset, size_t size)
{
	uint64_t value = 0;

	memcpy(&value,
	       offset < CONTROL_DATA_HEAD ? page->start + offset :
					    page->positions + (offset - CONTROL_DATA_HEAD),
	       size);
	return value;
}

static struct check field(const struct page *page, const struct promise *promise, const char *what,
			  size_t offset, size_t size)
{
	return check_of(promise, what, page->event,
			note_measure(page->judge, MEASURE_PAGE, page->event->index, offset, size));
}

static void expect_shape(const struct page *page, size_t offset, size_t size, uint64_t value)
{
	expect_value(page->judge,
		     field(page, &SHAPE, "wrong layout in the control page", offset, size),
		     get(page->memory->page, offset, size), value);
}

static void check_shape(const struct page *page)
{
	const struct wire_page *seen = page->memory->page;

	expect_shape(page, PAGE_VERSION, 4, 0);
	expect_shape(page, PAGE_SIZE_FIELD, 4, sizeof(seen->start));
	if (!page->ring->is_scribbled) {
		expect_shape(page, CONTROL_DATA_OFFSET, 8, GUEST_PAGE);
		expect_shape(page, CONTROL_DATA_SIZE, 8, page->ring->size);
	}
	if (page->event->source.is_hardware || page->memory->is_shared)
		return;
	if (!page->ring->is_scribbled && !is_counter(page->event))
		expect_shape(page, PAGE_INDEX, 4, 0);
	expect_shape(page, PAGE_CAPABILITIES, 8,
		     CAP_BIT0_IS_DEPRECATED | (get(seen, PAGE_CAPABILITIES, 8) & CAP_USER_BITS));
}

static void check_lock(const struct page *page, const struct wire_page *before, bool is_updated)
{
	const struct wire_page *seen = page->memory->page;
	struct check check = field(page, &LOCK, "the control page stays locked", CONTROL_LOCK, 4);
	uint64_t lock = get(seen, CONTROL_LOCK, 4);
	struct offset_from from = { .base = check.measure, .low = 2, .high = INT64_MAX };

	if (!expect_value(page->judge, check, lock, lock & ~1ULL) || !before ||
	    !(is_updated || memcmp(seen->start + PAGE_INDEX, before->start + PAGE_INDEX,
				   PAGE_CAPABILITIES - PAGE_INDEX)))
		return;
	check.what = "the lock of the control page stands still";
	from.base.step = page->judge->model->block.first - 1;
	from.value = get(before, CONTROL_LOCK, 4);
	expect_offset(page->judge, check, lock, from);
}

static void check_values(const struct page *page)
{
	const struct page_memory *memory = page->memory;
	const struct event *event = page->event;
	struct check count =
		field(page, &VALUES, "wrong count in the control page", PAGE_OFFSET, 8);
	struct check enabled = field(page, &VALUES, "wrong time_enabled in the control page",
				     PAGE_TIME_ENABLED, 8);
	struct check running = field(page, &VALUES, "wrong time_running in the control page",
				     PAGE_TIME_RUNNING, 8);

	/* _perf_event_reset() writes the page from the caller's CPU, while the event's may too. */
	if (event->past.had_racing_reset && judge_imitates(page->judge, RESET_TEARS_PAGE)) {
		skipped(page->judge, RULE_READ, CAUSE_KNOWN_DEFECT);
		return;
	}
	count.is_timed = source_is_async(&event->source) && memory->count.high;
	/* With an index, the offset is to be added to a counter; "rdpmc" steps judge that. */
	if (!get(memory->page, PAGE_INDEX, 4) || !is_counter(event))
		expect_range(page->judge, count, get(memory->page, PAGE_OFFSET, 8), memory->count);
	if (skipped(page->judge, RULE_READ,
		    event->unknown[EVENT_CLOCK] ?:
			    cause_if(times_may_be_torn(page->judge, event), CAUSE_KNOWN_DEFECT)))
		return;
	expect_offset(page->judge, running, get(memory->page, PAGE_TIME_RUNNING, 8),
		      (struct offset_from){ .base = enabled.measure,
					    .value = get(memory->page, PAGE_TIME_ENABLED, 8),
					    .low = event->past.may_have_waited ? INT64_MIN : 0,
					    .meaning = "by time_enabled" });
	expect_range(page->judge, timed(enabled), get(memory->page, PAGE_TIME_ENABLED, 8),
		     memory->enabled);
	expect_range(page->judge, timed(running), get(memory->page, PAGE_TIME_RUNNING, 8),
		     memory->running);
}

/* Of the PMUs that the model follows, only the software ones update the page in their add(). */
static bool is_surely_updated(const struct model *model, const struct event *event)
{
	int actor = model->block.steps->actor;

	if (in_race(model) || event->rb != event->index)
		return false;
	if (event->now.changed_by[EVENT_COUNT] || !model->rings[event->index].was_mapped)
		return true;
	return event->attr.type == PERF_TYPE_SOFTWARE && actor == event->ctx &&
	       !event->past.had_children && event->now.running.low && !model->tasks[actor].may_run;
}

/* The page leaves out the copies that are still alive, and a running clock is not brought up to
 * date. */
static void follow_update(const struct page *page, bool is_sure)
{
	const struct event *event = page->event;
	struct page_memory *memory = page->memory, now = {
		.count = event_count(event),
		.enabled = range_sum(event->time_enabled, up_to(event->now.enabled)),
		.running = range_sum(event->time_running, up_to(event->now.running)),
	};

	if (event->past.had_children)
		now.count.low = now.enabled.low = now.running.low = 0;
	if (is_paced(event) && is_cpu_event(event))
		now.count.low = 0;
	if (event->now.changed_by[EVENT_COUNT] && !is_sure)
		now.count =
			range_hull(now.count, range_sum(event->now.count_before, event->now.hits));
	memory->count = is_sure ? now.count : range_hull(memory->count, now.count);
	memory->enabled = is_sure ? now.enabled : range_hull(memory->enabled, now.enabled);
	memory->running = is_sure ? now.running : range_hull(memory->running, now.running);
}

/* Every event that writes to a ring also updates its page. */
static void check_page(const struct page *page)
{
	const struct model *model = page->judge->model;
	const struct event *event = page->event;
	struct page_memory *memory = page->memory;
	const struct wire_page *before;
	bool is_updated = is_surely_updated(model, event);

	if (!page->ring->was_mapped)
		*memory = (struct page_memory){ .count = any_number(CAUSE_RACE),
						.enabled = any_number(CAUSE_RACE),
						.running = any_number(CAUSE_RACE) };
	before = memory->page;
	memory->page = model->block.last->pages[event->index] ?: before;
	memory->is_shared |= page->ring->now.writers != BIT(event->index) ||
			     event->unknown[EVENT_RING] || event->unknown[EVENT_ATTR] ||
			     event->unknown[EVENT_TIMES];
	if (is_updated || model->block.changes || event->now.contexts)
		follow_update(page, is_updated);
	if (!memory->page ||
	    skipped(page->judge, RULE_READ, cause_if(model->flooded, CAUSE_FLOOD)) ||
	    (memory->page == before && !is_updated))
		return;
	if (skipped(page->judge, RULE_READ,
		    cause_if(model->facts->cpus > 1 && get(memory->page, CONTROL_LOCK, 4) % 2,
			     CAUSE_OTHER_CPU)))
		return;
	if (page->ring->contents_unknown != CAUSE_SECOND_MAPPING)
		check_shape(page);
	if (!page->ring->is_scribbled && !memory->is_shared)
		check_lock(page, before, is_updated);
	if (!skipped(page->judge, RULE_READ,
		     event->source.is_hardware ? CAUSE_HARDWARE :
						 cause_if(memory->is_shared, CAUSE_WHICH_WRITER)))
		check_values(page);
}

void check_pages(struct judge *judge)
{
	for_each_event(event, judge->model) {
		const struct ring *ring = &judge->model->rings[event->index];

		if (ring->mapped)
			check_page(&(struct page){ .judge = judge,
						   .event = event,
						   .ring = ring,
						   .memory = &judge->events[event->index].page });
	}
}
