#include "harness/oracle/model/sideband.h"

#include <sys/mman.h>

bool attr_asks_for(const struct event_attr *attr, uint32_t type)
{
	bool mappings = attr->mmap || attr->mmap2 || attr->mmap_data;

	switch (type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return mappings && attr->mmap2 == (type == PERF_RECORD_MMAP2);
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		return attr->task || attr->comm || mappings;
	case PERF_RECORD_COMM:
		return attr->comm;
	case PERF_RECORD_READ:
		return attr->inherit_stat;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		return attr->context_switch;
	case PERF_RECORD_NAMESPACES:
		return attr->namespaces;
	case PERF_RECORD_KSYMBOL:
		return attr->ksymbol;
	case PERF_RECORD_BPF_EVENT:
		return attr->bpf_event;
	case PERF_RECORD_CGROUP:
		return attr->cgroup;
	case PERF_RECORD_TEXT_POKE:
		return attr->text_poke;
	case PERF_RECORD_CALLCHAIN_DEFERRED:
		return attr->defer_output;
	case PERF_RECORD_SAMPLE:
		return attr->sample_period || (attr->type == PERF_TYPE_SOFTWARE &&
					       attr->config == PERF_COUNT_SW_BPF_OUTPUT);
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		return attr->sample_period;
	default:
		return true;
	}
}

bool attr_has_sideband(const struct event_attr *attr)
{
	return attr_asks_for(attr, PERF_RECORD_FORK) || attr->inherit_stat ||
	       attr->context_switch || attr->namespaces || attr->ksymbol || attr->bpf_event ||
	       attr->cgroup || attr->text_poke || attr->defer_output;
}

bool ring_has_lone_timer(const struct model *model, const struct ring *ring)
{
	for_each_event(event, model) {
		if (ring->now.writers == BIT(event->index))
			return is_paced(event) && !attr_has_sideband(&event->attr);
	}
	return false;
}

struct sideband sideband_about(uint32_t type, int subject)
{
	return (struct sideband){ .type = type, .due = YES, .subject = subject, .parent = NONE };
}

/* perf_event_open(2) promises less than the kernel gives: mmap2, for one, needs mmap too. */
static enum maybe is_promised(const struct event_attr *attr, const struct sideband *record)
{
	enum maybe by_mmap2 = attr->mmap2 ? MAYBE : NO;

	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		if (record->misc & PERF_RECORD_MISC_MMAP_DATA)
			return surely(attr->mmap_data);
		return attr->mmap ? YES : by_mmap2;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		return attr->task || attr->comm || attr->mmap || attr->mmap_data ? YES : by_mmap2;
	default:
		return surely(attr_asks_for(attr, record->type));
	}
}

void event_expect_sideband(struct event *event, struct sideband record)
{
	if (record.due != NO && event->now.sideband_count < MAX_SIDEBAND)
		event->now.sideband[event->now.sideband_count++] = record;
}

/* Follows is_sb_event(), which lacks cgroup and namespaces. */
static bool is_sb_event(const struct event_attr *attr)
{
	return attr_asks_for(attr, PERF_RECORD_FORK) || attr->comm_exec || attr->ksymbol ||
	       attr->context_switch || attr->text_poke || attr->bpf_event || attr->defer_output;
}

/* An INACTIVE event gets them too, so the state of its group's leader does not matter. */
void iterate_sb(struct model *model, int actor, struct sideband record)
{
	for_each_event(event, model) {
		int ctx = event_ctx_for(model, event, actor);
		struct sideband own = record;

		if (ctx == NONE)
			continue;
		if (own.type == PERF_RECORD_MMAP && event->attr.mmap2)
			own.type = PERF_RECORD_MMAP2;
		own.due = MIN(own.due, is_promised(&event->attr, &own));
		own.due = MIN(own.due, child_is_enabled(event, &event->children[ctx]));
		if (event->source.is_hardware || event->unknown[EVENT_CGROUP])
			own.due = MIN(own.due, MAYBE);
		/* The hits of the 32-bit program lie between its two execs, and may disable it. */
		if (event->overflow.event_limit > 0 &&
		    step_hits(&model->block.steps[model->block.current]))
			own.due = MIN(own.due, MAYBE);
		if (own.due != NO && is_cpu_event(event) && !is_sb_event(&event->attr) &&
		    model_imitates(model, SIDEBAND_LIST_INCOMPLETE))
			continue;
		event_expect_sideband(event, own);
	}
}

void event_mmap(struct model *model, int actor, uint64_t address, const char *name, uint64_t offset,
		unsigned int protection, enum maybe due)
{
	struct sideband record = sideband_about(PERF_RECORD_MMAP, actor);

	record.due = due;
	record.key = address;
	record.detail = offset;
	record.protection = protection;
	record.misc = protection & PROT_EXEC ? 0 : PERF_RECORD_MISC_MMAP_DATA;
	record.name = name;
	iterate_sb(model, actor, record);
}

void event_mmap_target(struct model *model, int actor, int copy, const char *path, enum maybe due)
{
	event_mmap(model, actor, TARGET_BASE(copy), path, 0, PROT_READ | PROT_EXEC, due);
	event_mmap(model, actor, TARGET_BASE(copy) + GUEST_PAGE, path, GUEST_PAGE,
		   PROT_READ | PROT_WRITE, due);
}
