/* contract: what the kernel says of the links and probes that exist. */
#include <string.h>

#include "harness/oracle/rules/rules.h"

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
		expect_name(judge, TARGET_PATH);
		expect_info(judge, site, IN(info[4]) + 4, 4,
			    (uint64_t)source->target * TARGET_SLOT);
	} else if (source->kind == SOURCE_KPROBE && source->definition && has_one_site) {
		expect_name(judge, source->definition->text);
		expect_info(judge, site, IN(info[4]) + 4, 4, source->offset);
	}
}

/* Follows bpf_uprobe_multi_link_fill_link_info() and bpf_kprobe_multi_link_fill_link_info(). */
static void check_multi_link(struct judge *judge, const struct prog *prog)
{
	static const char site[] = "wrong site in a link's info";
	const struct source *source = &prog->link.source;
	bool is_uprobe = prog->load->multi == MULTI_UPROBE;

	expect_info(judge, site, is_uprobe ? IN(info[6]) + 4 : IN(info[3]), 4, 1);
	expect_info(judge, "wrong flags in a link's info",
		    is_uprobe ? IN(info[7]) : IN(info[3]) + 4, 4, source->on_return);
	if (source->kind != SOURCE_UPROBE || !judge->model->block.steps->size)
		return;
	expect_name(judge, TARGET_PATH);
	expect_info(judge, site, IN(site), 8, (uint64_t)source->target * TARGET_SLOT);
	expect_info(judge, site, IN(ref_ctr_offset), 8, semaphore_offset(source->semaphore));
	expect_info(judge, "wrong cookie in a link's info", IN(cookie), 8, prog->link.cookie);
}

static void check_link_info(struct judge *judge, const struct prog *prog)
{
	const struct model *model = judge->model;
	const struct event *event =
		prog->linked_event == NONE ? NULL : &model->events[prog->linked_event];

	expect_info(judge, "wrong type in a link's info", IN(info[0]), 4,
		    event			      ? LINK_PERF_EVENT :
		    !prog->load->multi		      ? LINK_RAW_TRACEPOINT :
		    prog->load->multi == MULTI_UPROBE ? LINK_UPROBE_MULTI :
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
	else if (prog->load->multi)
		check_multi_link(judge, prog);
}

static uint64_t defined_sites(const struct model *model, bool of_kprobes)
{
	uint64_t sites = 0;

	for (const struct source *probe = model->probes; probe < model->probes + MAX_PROBES;
	     probe++)
		sites += probe->definition && probe->is_kprobe == of_kprobes ?
				 1 + probe->definition->decoy :
				 0;
	return sites;
}

/* Each copy of an event has its own kprobe, and a copy or a signal may outlive the close. */
static struct range registered_kprobes(const struct model *model)
{
	struct range kprobes = exactly(defined_sites(model, true));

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
			     (is_of_both || strstr(file, "/k") ? defined_sites(model, true) : 0) +
				     (is_of_both || strstr(file, "/u") ?
					      defined_sites(model, false) :
					      0));
}

void check_listings(struct judge *judge)
{
	const struct block *block = &judge->model->block;

	if (in_race(judge->model) || !step_succeeded(block->seen))
		return;
	if (block->steps->op == OP_LINK_INFO &&
	    block->seen->data_size == sizeof(struct wire_link_info))
		check_link_info(judge, &judge->model->progs[block->steps->prog]);
	else if (block->steps->op == OP_SHOW && block->seen->data_size)
		check_listing(judge, name_of(shown_files, block->steps->shown_file));
}
