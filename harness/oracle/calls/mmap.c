/* Mapping and unmapping a ring, and what a program writes to its control page. */
#include "harness/oracle/calls/call.h"
#include "harness/oracle/model/lifetime.h"
#include "harness/oracle/model/output.h"

/* Follows rb_alloc() and ring_buffer_init(). */
static void rb_alloc(struct ring *ring, const struct event *event, const struct step *step)
{
	uint64_t size = (uint64_t)step->pages * GUEST_PAGE;
	uint64_t watermark = event->attr.watermark ? MIN(event->attr.wakeup_watermark, size) : 0;

	*ring = (struct ring){ .mapped = true,
			       .overwrite = step->overwrite,
			       .backward = event->attr.write_backward,
			       .paused = surely(!size),
			       .size = size,
			       .watermark = watermark ?: size / 2 };
}

/* perf_mmap() updates the event's times without its context's lock. */
static void update_times_unlocked(struct model *model, struct event *event)
{
	if (!in_race(model) || !model_imitates(model, MMAP_TEARS_TIMES))
		return;
	event->past.times_are_torn = true;
	event_forget(event, EVENT_CLOCK, CAUSE_KNOWN_DEFECT);
}

/* Follows perf_mmap(). */
static void event_map(struct model *model, struct call *call)
{
	const struct step *step = call->step;
	struct event *event = call->event;
	bool has_ring = event->rb != NONE, was_mapped = set_has(call->before->mapped, event->index);

	depends_on(call, event, EVENT_RING);
	fails_if(call, event->attr.inherit && event->cpu == -1, EINVAL,
		 "mapping an inherited event on all CPUs");
	fails_if(call, step->map_private, EINVAL, "a private mapping");
	fails_if(call, step->pages & (step->pages - 1), EINVAL,
		 "a size that is not a power of two");
	fails_if(call,
		 has_ring && model->rings[event->rb].size != (uint64_t)step->pages * GUEST_PAGE,
		 EINVAL, "a second mapping of another size");
	if (has_ring && !was_mapped)
		fails_unless(call, maybe_not(kernel_has(model->facts, REFUSES_MMAP_OF_OUTPUT)),
			     EBUSY, "mapping another event's ring");
	if (call_failed(call))
		return;
	/* The guest drops a second mapping of one event at once. */
	if (!was_mapped) {
		rb_alloc(&model->rings[event->index], event, step);
		if (event_rings(event))
			rings_may_be_one(model, event_rings(event) | BIT(event->index));
		else
			ring_buffer_attach(model, event, event->index);
	}
	update_times_unlocked(model, event);
	step_changes(model, event, EVENT_RING);
	rings_redirected(model, event_rings(event));
}

/* Follows rb_alloc_aux(). */
static void event_map_aux(struct model *model, struct call *call)
{
	bool is_malformed = __builtin_popcount(call->step->pages) != 1 || call->step->map_private;

	(void)model;
	depends_on(call, call->event, EVENT_RING);
	fails_if(call, is_malformed, EINVAL, "a private AUX area, or one of a bad size");
	fails_if(call, !is_malformed && !call->event->source.is_hardware, EOPNOTSUPP,
		 "an AUX area without a tracer");
}

/* Follows perf_mmap_close(): the last mapping takes the ring from all its writers. */
static void event_unmap(struct model *model, struct call *call)
{
	struct event *event = call->event;

	may_fail_if(call, call->step->split && !call->step->over, EINVAL);
	if (call_failed(call))
		return;
	if (call->step->over == OVER_RING)
		update_times_unlocked(model, event);
	rings_redirected(model, event_rings(event));
	ring_buffer_attach(model, event, NONE);
	for_each_event(writer, model) {
		writer->other_rings &= ~BIT(event->index);
		if (writer->rb == event->index)
			writer->rb = NONE;
		if (!event_rings(writer))
			writer->unknown[EVENT_RING] = CAUSE_NONE;
	}
	model->rings[event->index].mapped = false;
	put_event(model, event);
}

/* The mapping has VM_DONTEXPAND. */
static void event_remap(struct model *model, struct call *call)
{
	(void)model;
	fails_if(call, call->step->grow, EFAULT, "growing a ring");
}

static void fork_with_ring(struct model *model, struct call *call)
{
	(void)call;
	model->had_strangers = true;
}

static void write_control_page(struct model *model, struct call *call)
{
	int field = call->step->control_field;

	if (call_failed(call))
		return;
	model->rings[call->event->index].is_scribbled = true;
	if (field == CONTROL_DATA_HEAD || field == CONTROL_DATA_TAIL)
		model->rings[call->event->index].contents_unknown = CAUSE_CONTROL_PAGE;
	rings_redirected(model, event_rings(call->event));
}

/* The guest moves data_tail to the head that it saw last. */
static void drain(struct model *model, struct call *call)
{
	const struct wire_ring *positions = model->block.last->rings[call->event->index].positions;
	struct ring *ring = &model->rings[call->event->index];

	ring->tail = positions ? positions->old_head : ring->head;
}

static const struct call_model calls[] = {
	{ .op = OP_MMAP, .follow = event_map, .order = MAKES_RING },
	{ .op = OP_MMAP_AUX, .follow = event_map_aux },
	{ .op = OP_MUNMAP, .follow = event_unmap, .order = ENDS_OBJECT },
	{ .op = OP_MREMAP, .follow = event_remap },
	{ .op = OP_FORK_RING, .follow = fork_with_ring },
	{ .op = OP_CONTROL, .follow = write_control_page },
	{ .op = OP_DRAIN, .commit = drain },
};

const struct call_table mmap_calls = CALL_TABLE(calls);
