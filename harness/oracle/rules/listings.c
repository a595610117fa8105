/* contract: what the kernel says of the links and probes that exist. */
#include <string.h>

#include "harness/oracle/model/ftrace.h"
#include "harness/oracle/rules/rules.h"
#include "harness/program/insns.h"

static const struct promise LINK = {
	.rule = RULE_CONTRACT,
	.text = "A link's bpf_link_info names its program, and the event or sites that it was "
		"attached to (include/uapi/linux/bpf.h)."
};
static const struct promise LISTS = {
	.rule = RULE_CONTRACT,
	.text = "tracefs and debugfs list each probe that exists, and no other "
		"(Documentation/trace/kprobetrace.rst, uprobetracer.rst and kprobes.rst)."
};

static const struct promise TRACED = {
	.rule = RULE_COUNT,
	.text = "An enabled probe puts a line in the trace for each hit that passes its filter, "
		"with the values that it fetches (Documentation/trace/kprobetrace.rst, "
		"eprobetrace.rst)."
};

/* From enum bpf_link_type and enum bpf_perf_event_type. */
enum {
	LINK_RAW_TRACEPOINT = 1,
	LINK_PERF_EVENT = 7,
	LINK_KPROBE_MULTI = 8,
	LINK_UPROBE_MULTI = 12
};
enum {
	ON_UPROBE = 1,
	ON_KPROBE = 3,
	ON_TRACEPOINT = 5,
	ON_EVENT = 6
};

#define IN(member) offsetof(struct wire_link_info, member)

static void expect_info(struct judge *judge, const char *what, size_t offset, size_t size,
			uint64_t value)
{
	uint64_t seen = 0;

	memcpy(&seen, (const char *)judge->model->block.seen->data + offset, size);
	expect_value(judge, check_of(&LINK, what, NULL, data_measure(judge, 0, offset, size)), seen,
		     value);
}

static void expect_name(struct judge *judge, const char *name)
{
	size_t size = strlen(name) + 1;

	for (size_t at = 0; at < size && judge->model->block.steps->size; at += 8) {
		uint64_t part = 0;

		memcpy(&part, name + at, MIN(size - at, 8));
		expect_info(judge, "wrong name in a link's info", IN(name) + at, 8, part);
	}
}

/* Follows bpf_perf_link_fill_link_info(). Of a probe with two sites it gives the first. */
static void check_event_link(struct judge *judge, const struct event *event)
{
	static const char kind[] = "wrong kind of event in a link's info";
	static const char site[] = "wrong site in a link's info";
	const struct source *source = &event->source;
	bool is_probe = source->prog_type == PROG_KPROBE;
	bool has_one_site = !source->definition || !source->definition->decoy;

	expect_info(judge, kind, IN(info[2]), 4,
		    !source_is_tracing(source) ? ON_EVENT :
		    !is_probe		       ? ON_TRACEPOINT :
				(source->is_kprobe ? ON_KPROBE : ON_UPROBE) + source->on_return);
	expect_info(judge, "wrong cookie in a link's info",
		    source->is_kprobe ? IN(info[7]) : IN(info[5]), 8, event->bpf.cookie);
	if (!source_is_tracing(source)) {
		expect_info(judge, kind, IN(info[3]), 8, event->attr.config);
		if (source->kind != SOURCE_CLOCK || !judge_imitates(judge, CLOCK_CHANGES_TYPE))
			expect_info(judge, "wrong attr.type in a link's info", IN(info[4]), 4,
				    event->attr.type);
	} else if (source->kind == SOURCE_UPROBE && has_one_site) {
		expect_name(judge, uprobe_path(source->definition ?:
						       judge->model->state.events[event->index]));
		expect_info(judge, site, IN(info[4]) + 4, 4, target_offset(source->target));
	} else if (source->kind == SOURCE_KPROBE && source->definition && has_one_site) {
		expect_name(judge, step_placed(source->definition, judge->model->facts).text);
		expect_info(judge, site, IN(info[4]) + 4, 4, source->offset);
	}
}

/* Follows bpf_uprobe_multi_link_fill_link_info() and bpf_kprobe_multi_link_fill_link_info(). */
static void check_multi_link(struct judge *judge, const struct prog *prog)
{
	static const char what[] = "wrong site in a link's info";
	const struct direct_link *link = &prog->link;
	unsigned int count = link->site_count >> link->is_session;
	bool is_uprobe = multi_is_uprobe(prog->load->multi);
	/* The arrays of a link with one site are the last members of struct wire_link_info. */
	size_t first = count > 1 ? sizeof(struct wire_link_info) : IN(site);
	size_t stride = count > 1 ? sizeof(((struct wire_link_sites *)0)->sites) : 8;

	expect_info(judge, what, is_uprobe ? IN(info[6]) + 4 : IN(info[3]), 4, count);
	expect_info(judge, "wrong flags in a link's info",
		    is_uprobe ? IN(info[7]) : IN(info[3]) + 4, 4,
		    link->step->retprobe | (is_uprobe && link->step->by_fd) << 1);
	if (link->sites->source.kind != SOURCE_UPROBE || !judge->model->block.steps->size ||
	    judge->model->block.seen->data_size < first + 3 * stride)
		return;
	expect_name(judge, uprobe_path(link->step));
	for (size_t i = 0; i < count; i++) {
		const struct linked_site *site = &link->sites[i << link->is_session];
		size_t at = first + 8 * i;

		expect_info(judge, what, at, 8, target_offset(site->source.target));
		expect_info(judge, what, at + stride, 8, semaphore_offset(site->source.semaphore));
		expect_info(judge, "wrong cookie in a link's info", at + 2 * stride, 8,
			    site->cookie);
	}
}

static void check_link_info(struct judge *judge, const struct prog *prog)
{
	const struct model *model = judge->model;
	const struct event *event =
		prog->linked_event == NONE ? NULL : &model->events[prog->linked_event];
	bool is_multi = prog->load->prog_type == PROG_KPROBE;

	expect_info(judge, "wrong type in a link's info", IN(info[0]), 4,
		    event			       ? LINK_PERF_EVENT :
		    !is_multi			       ? LINK_RAW_TRACEPOINT :
		    multi_is_uprobe(prog->load->multi) ? LINK_UPROBE_MULTI :
							 LINK_KPROBE_MULTI);
	expect_offset(judge, check_of(&LINK, "wrong program in a link's info", NULL, NO_MEASURE),
		      (uint32_t)model->block.seen->data[1],
		      (struct offset_from){ .value = prog->id });
	if (skipped(judge, RULE_CONTRACT,
		    model->facts->version < KERNEL_VERSION(6, 12) ?
			    CAUSE_KERNEL_VERSION :
			    (event ? event->unknown[EVENT_PROG] : CAUSE_NONE)))
		return;
	if (event)
		check_event_link(judge, event);
	else if (is_multi)
		check_multi_link(judge, prog);
}

/* Of one kind, or with 0 of all. */
static uint64_t defined_sites(const struct model *model, int kind)
{
	uint64_t sites = 0;

	for (const struct source *probe = model->probes; probe < model->probes + MAX_PROBES;
	     probe++)
		sites += probe->definition && (!kind || probe->definition->probe_type == kind) ?
				 1 + probe->definition->decoy :
				 0;
	return sites;
}

/* Each copy of an event has its own kprobe, and a copy or a signal may outlive the close. */
static struct range registered_kprobes(const struct model *model)
{
	struct range kprobes = exactly(defined_sites(model, TYPE_KPROBE));

	for_each_event(event, model) {
		if (!event->source.is_kprobe || !event->source.is_local)
			continue;
		range_add(&kprobes, exactly(event->alive));
		if (event->past.had_children || event->attr.sigtrap)
			range_add(&kprobes, between(0, MAX_ACTORS));
	}
	return kprobes;
}

static void check_listing(struct judge *judge, const char *file)
{
	const struct model *model = judge->model;
	struct check check = check_of(&LISTS, "wrong number of probes in a list", NULL,
				      data_measure(judge, 0, 0, 8));
	uint64_t lines = model->block.seen->data[0];
	bool is_of_both = ends_with(file, "/dynamic_events");

	if (ends_with(file, "kprobes/list"))
		expect_range(judge, check, lines, registered_kprobes(model));
	else if (is_of_both || strstr(file, "probe_"))
		expect_value(judge, check, lines,
			     defined_sites(model, is_of_both	     ? 0 :
						  strstr(file, "/k") ? TYPE_KPROBE :
								       TYPE_UPROBE));
}

static void check_traced(struct judge *judge, int probe)
{
	const struct traced_probe *traced = &judge->model->ftrace[probe];
	const struct wire_traced *seen = (const void *)judge->model->block.seen->data;
	struct range lines = ftrace_lines(judge->model, probe);

	if (expect_range(judge,
			 check_of(&TRACED, "wrong number of lines in the trace", NULL,
				  data_measure(judge, 0, 0, 8)),
			 seen->lines, lines) &&
	    lines.low && traced->value_is_known)
		expect_value(judge,
			     check_of(&TRACED, "wrong value in the trace", NULL,
				      data_measure(judge, 0, 8, 8)),
			     seen->value, traced->value);
}

void check_listings(struct judge *judge)
{
	const struct block *block = &judge->model->block;

	if (in_race(judge->model) || !step_succeeded(block->seen))
		return;
	if (block->steps->op == OP_LINK_INFO &&
	    block->seen->data_size >= sizeof(struct wire_link_info))
		check_link_info(judge, &judge->model->progs[block->steps->prog]);
	else if (block->steps->op == OP_TRACED &&
		 block->seen->data_size == sizeof(struct wire_traced))
		check_traced(judge, block->steps->probe);
	else if (block->steps->op == OP_SHOW && block->seen->data_size)
		check_listing(judge, name_of(shown_files, block->steps->shown_file));
}
