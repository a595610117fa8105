/* Which events are due which side-band records. */
#include "harness/oracle/model/internal.h"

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

/* perf_event_open(2) promises less than the kernel gives: mmap2, for one, needs mmap too. */
static enum maybe is_promised(const struct event_attr *attr, const struct notice *notice)
{
	switch (notice->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		if (notice->misc & PERF_RECORD_MISC_MMAP_DATA)
			return surely(attr->mmap_data);
		return attr->mmap ? YES : attr->mmap2 ? MAYBE : NO;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		return attr->task || attr->comm || attr->mmap || attr->mmap_data ? YES :
		       attr->mmap2						 ? MAYBE :
										   NO;
	default:
		return surely(attr_asks_for(attr, notice->type));
	}
}

void event_add_notice(struct event *event, struct notice notice)
{
	if (event->now.notice_count < MAX_NOTICES)
		event->now.notices[event->now.notice_count++] = notice;
}

static bool has_listed_bit(const struct event_attr *attr)
{
	return attr_asks_for(attr, PERF_RECORD_FORK) || attr->comm_exec || attr->ksymbol ||
	       attr->context_switch || attr->text_poke || attr->bpf_event;
}

/* The state of a group's leader does not matter here. */
void announce(struct model *model, int actor, struct notice notice)
{
	for_each_event(event, model) {
		int where = event_instance_for(model, event, actor);
		struct notice own = notice;

		if (where == NONE)
			continue;
		if (own.type == PERF_RECORD_MMAP && event->attr.mmap2)
			own.type = PERF_RECORD_MMAP2;
		own.due = MIN(own.due, is_promised(&event->attr, &own));
		own.due = MIN(own.due, event->instances[where].enabled);
		if (event->limit_unknown || event->source.is_hardware)
			own.due = MIN(own.due, MAYBE);
		if (own.due != NO && where == EVERYONE && !has_listed_bit(&event->attr) &&
		    model_imitates(model, SIDEBAND_LIST_INCOMPLETE))
			continue;
		if (own.due != NO)
			event_add_notice(event, own);
	}
}
