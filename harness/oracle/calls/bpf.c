/* Loading BPF programs, and attaching them. */
#include <string.h>

#include "harness/oracle/calls/pmu.h"
#include "harness/oracle/model/lifetime.h"
#include "harness/oracle/model/prog.h"
#include "harness/oracle/model/sideband.h"
#include "harness/oracle/model/versions.h"

#define BPF_EVENT_PROG_LOAD 1
#define BPF_EVENT_PROG_UNLOAD 2
#define BPF_TRACE_MAX_PROGS 64
#define LINK_INFO_LIMIT 64
#define SLEEPS_IN_TRACEPOINT "a sleepable program on a tracepoint that is no system call's"

/* Follows perf_event_bpf_event(). */
static void bpf_event(struct model *model, const struct prog *prog, int what, enum maybe due)
{
	struct sideband record = sideband_about(PERF_RECORD_BPF_EVENT, NONE);

	record.due = due;
	record.key = prog->id;
	record.detail = what;
	iterate_sb(model, EXECUTOR, record);
	record.type = PERF_RECORD_KSYMBOL;
	iterate_sb(model, EXECUTOR, record);
}

/* Whether the program asks for something that its type may not offer. */
static bool may_be_refused(const struct model *model, const struct step *load)
{
	uint64_t does = load->does;

	if (load->sleepable && (multi_is_kprobe(load->multi) ||
				does & (DOES_STACK | DOES_OUTPUT | DOES_READ | DOES_READ_VALUE)))
		return true;
	return (load->prog_type != PROG_KPROBE && (load->sleepable || load->multi)) ||
	       (does & DOES_SESSION && !multi_is_session(load->multi)) ||
	       (load->prog_type != PROG_PERF_EVENT && does & DOES_SAMPLE_DATA) ||
	       (load->prog_type == PROG_RAW_TRACEPOINT && does & DOES_COOKIE) ||
	       (does & DOES_STACK && model->sysctl.max_stack != 127);
}

/* Follows bpf_prog_load(). */
static void prog_load(struct model *model, struct call *call)
{
	struct prog *prog = &model->progs[call->step->prog];

	call->expected->is_promised = true;
	unspecified_if(call, may_be_refused(model, call->step), CAUSE_VERIFIER);
	if (call_failed(call))
		return;
	*prog = (struct prog){
		.loaded = true, .load = call->step, .id = call->seen->id, .linked_event = NONE
	};
	bpf_event(model, prog, BPF_EVENT_PROG_LOAD, YES);
}

/* Follows bpf_prog_put(). What it was attached to may hold it for a while. */
static void prog_unload(struct model *model, struct call *call)
{
	const struct prog *prog = &model->progs[call->step->prog];

	if (!call_failed(call))
		bpf_event(model, prog, BPF_EVENT_PROG_UNLOAD, prog->ever_attached ? MAYBE : YES);
}

/* Sets event->prog. Copies that exist already keep what they have. */
static void set_prog(struct model *model, struct event *event, int prog, uint64_t cookie)
{
	event->bpf = (struct attachment){ .prog = prog, .cookie = cookie };
	event->children[event->ctx].prog = prog;
	event->children[event->ctx].bpf_cookie = cookie;
	step_changes(model, event, EVENT_PROG);
	if (source_is_tracing(&event->source) || !event->past.had_children)
		event->unknown[EVENT_PROG] = CAUSE_NONE;
	else if (event->unknown[EVENT_ORIGINAL])
		event_forget(event, EVENT_PROG, CAUSE_CONTEXT_SWAP);
	if (prog == NONE)
		return;
	event->past.progs |= BIT(prog);
	model->progs[prog].ever_attached = true;
}

/* Follows __perf_event_set_bpf_prog(), and the two functions that it chooses between. */
static void check_attach(const struct model *model, struct call *call, const struct step *load)
{
	const struct event *event = call->event;
	const struct source *source = &event->source;
	const struct event_attr *attr = &event->attr;
	bool is_placed = source->prog_type == PROG_TRACEPOINT ? source->layout != NULL :
								!source->is_hardware;

	depends_on(call, event, EVENT_PROG);
	fails_if(call, load->prog_type != source->prog_type && is_placed, EINVAL,
		 "a program of the wrong type");
	fails_if(call, load->sleepable && source->is_kprobe, EINVAL, "a sleepable kprobe program");
	fails_if(call,
		 load->sleepable && source->prog_type == PROG_TRACEPOINT && is_placed &&
			 !strstr(source->layout, ":__syscall_nr"),
		 EINVAL, SLEEPS_IN_TRACEPOINT);
	fails_if(call, event->bpf.prog != NONE, EEXIST, "a second program");
	fails_if(call,
		 !source_is_tracing(source) && attr->precise_ip && load->does & DOES_STACK &&
			 (!(attr->sample_type & PERF_SAMPLE_CALLCHAIN) ||
			  attr->exclude_callchain_kernel || attr->exclude_callchain_user),
		 EPROTO, "a stack helper on a precise event without a callchain");
	unspecified_if(call, !is_placed, CAUSE_UNMODELLED_SOURCE);
	may_fail_if(call, load->multi, EINVAL);
	/* The program reads four bytes of the first field. */
	may_fail_if(call,
		    source->kind == SOURCE_OTHER && load->prog_type == PROG_TRACEPOINT &&
			    load->does & DOES_CONTEXT,
		    EACCES);
	for_each_event(sharer, model) {
		if (!sharer->alive || !sources_share_call(&sharer->source, source))
			continue;
		depends_on(call, sharer, EVENT_PROG);
		if (sharer->bpf.prog != call->step->prog)
			continue;
		fails_if(call, sharer->bpf.detached == NO, EEXIST,
			 "one program twice on a tracepoint");
		may_fail_if(call, sharer->bpf.detached == MAYBE, EEXIST);
	}
}

static void attach(struct model *model, struct call *call, uint64_t cookie)
{
	int prog = call->step->prog;

	fails_if(call, prog < 0, EINVAL, "a descriptor that is no program");
	if (prog < 0)
		return;
	check_attach(model, call, model->progs[prog].load);
	if (!call_failed(call))
		set_prog(model, call->event, prog, cookie);
}

static void ioctl_set_bpf(struct model *model, struct call *call)
{
	attach(model, call, 0);
}

/* Follows perf_event_query_prog_array(). The "contract" rule judges the answer. */
static void ioctl_query_bpf(struct model *model, struct call *call)
{
	struct range attached = progs_on_tracepoint(model, call->event);
	int ids_len = call->step->ids_len;

	fails_if(call, caller_is_unprivileged(model, call), EPERM, "querying without privilege");
	fails_if(call, call->event->attr.type != PERF_TYPE_TRACEPOINT, EINVAL,
		 "querying no tracepoint");
	fails_if(call, ids_len > BPF_TRACE_MAX_PROGS, E2BIG, "querying too many programs");
	fails_if(call, ids_len && (uint64_t)ids_len < attached.low, ENOSPC, "a short buffer");
	may_fail_if(call, ids_len && (uint64_t)ids_len < attached.high, ENOSPC);
}

/* Follows bpf_perf_link_attach(). The link holds the event's file. */
static void link_event(struct model *model, struct call *call)
{
	attach(model, call, call->step->cookie);
	if (call_failed(call))
		return;
	model->progs[call->step->prog].linked_event = call->event->index;
	call->event->links++;
}

static void check_kprobe_site(struct call *call, const struct source *sources, unsigned int nth)
{
	static const int refusals[] = { EINVAL, ENOENT, ESRCH, EADDRNOTAVAIL };
	bool is_plain = sources[nth].kind == SOURCE_KPROBE;

	fails_if(call, !sources[nth].address, ESRCH, "a kprobe on no function");
	for (unsigned int i = 0; i < nth; i++)
		is_plain &= sources[i].address != sources[nth].address;
	for (size_t i = 0; i < ARRAY_SIZE(refusals); i++)
		may_fail_if(call, !is_plain, refusals[i]);
}

/* The guest asks for a kprobe link unless the program was loaded for uprobes. */
static void check_multi(const struct model *model, struct call *call, const struct step *load,
			const struct source *sources, unsigned int count)
{
	const struct step *step = call->step;

	call->expected->is_promised = true;
	fails_if(call, !load->multi || load->prog_type != PROG_KPROBE, EINVAL,
		 "a program of the wrong type");
	may_fail_if(call, !model->facts->has[FEATURE_KPROBE_MULTI], EOPNOTSUPP);
	if (!multi_is_uprobe(load->multi)) {
		fails_if(call, load->sleepable, EINVAL, "a sleepable kprobe program");
		for (unsigned int i = 0; i < count; i++)
			check_kprobe_site(call, sources, i);
		return;
	}
	if (step->by_fd)
		fails_unless(call, kernel_has(model->facts, LINKS_BY_PATH_FD), EINVAL,
			     "an unknown flag");
	may_fail_if(call, step->by_fd && injects_failure(model, step), EBADF);
	may_fail_if(call, step->task != PID_ALL && !set_has(model->state.alive, step->task), ESRCH);
	for (unsigned int i = 0; i < count; i++) {
		unspecified_if(call, sources[i].kind != SOURCE_UPROBE, CAUSE_UNMODELLED_SOURCE);
		if (sources[i].kind == SOURCE_UPROBE)
			check_uprobe(model, call, &sources[i]);
	}
}

/*
 * Follows bpf_uprobe_multi_link_attach() and bpf_kprobe_multi_link_attach(). With the flag for a
 * return probe, a session has no entry, and is a plain return link.
 */
static void link_multi(struct model *model, struct call *call)
{
	const struct step *step = call->step;
	struct prog *prog = &model->progs[step->prog];
	struct direct_link *link = &prog->link;
	struct source sources[MAX_LINK_SITES];
	unsigned int count = sources_of_multi_link(step, model->facts, prog->load->multi, sources);

	check_multi(model, call, prog->load, sources, count);
	if (call_failed(call)) {
		/* The sites before the one that is refused are armed for a moment. */
		if (step->race && count > 1)
			progs_may_run(model, BIT(step->prog), CAUSE_RACE);
		return;
	}
	prog->ever_attached = true;
	*link = (struct direct_link){
		.attached = true,
		.is_session = multi_is_session(prog->load->multi) && !step->retprobe,
		.may_miss = has_writable_text(model),
		.task = step->task,
		.step = step,
	};
	for (unsigned int i = 0; i < count; i++) {
		struct linked_site site = { .source = sources[i], .cookie = step->cookie + i };

		link->sites[link->site_count++] = site;
		site.source.on_return = true;
		if (link->is_session)
			link->sites[link->site_count++] = site;
		if (source_is_uprobe(&site.source))
			model->link_semaphores |= BIT(site.source.semaphore);
	}
}

/* Follows bpf_raw_tp_link_attach(). */
static void link_raw(struct model *model, struct call *call)
{
	struct prog *prog = &model->progs[call->step->prog];
	const char *name = name_of(raw_tracepoints, call->step->raw_tracepoint);
	bool exists = tracepoint_called(model->facts, name);

	call->expected->is_promised = true;
	fails_if(call, prog->load->prog_type != PROG_RAW_TRACEPOINT, EINVAL,
		 "a program of the wrong type");
	fails_if(call, !exists, ENOENT, "an unknown tracepoint");
	fails_if(call, exists && prog->load->sleepable && strcmp(name, "sys_enter") != 0, EINVAL,
		 SLEEPS_IN_TRACEPOINT);
	if (call_failed(call))
		return;
	prog->ever_attached = true;
	prog->link = (struct direct_link){
		.attached = true,
		.site_count = 1,
		.sites = { { .source = { .kind = SOURCE_OTHER, .name = "raw tracepoint" } } },
		.task = PID_ALL,
	};
}

/* Follows each link's fill_link_info(). A name that does not fit is cut short, and that is an
 * error. */
static void link_info(struct model *model, struct call *call)
{
	const struct prog *prog = &model->progs[call->step->prog];
	bool is_roomy = call->step->size == LINK_INFO_LIMIT;

	call->expected->is_promised = true;
	/* An older guest reports nothing, and gives a raw tracepoint's link a wrong buffer. */
	unspecified_if(call, prog->load->prog_type == PROG_RAW_TRACEPOINT && !call->seen->data_size,
		       CAUSE_UNMODELLED_ARGUMENT);
	may_fail_if(call, call->step->size && !is_roomy, ENOSPC);
	may_fail_if(call, call->step->size && !is_roomy, ENAMETOOLONG);
}

/* Follows bpf_perf_link_release(), and the release of the other links. */
static void link_release(struct model *model, struct call *call)
{
	struct prog *prog = &model->progs[call->step->prog];

	if (call_failed(call))
		return;
	if (prog->linked_event != NONE) {
		struct event *event = &model->events[prog->linked_event];

		/* perf_event_free_bpf_handler() does not wait for bpf_overflow_handler(). */
		prog->may_be_running |= in_race(model) && model->facts->cpus > 1 &&
					source_is_async(&event->source) &&
					!source_is_tracing(&event->source);
		set_prog(model, event, NONE, 0);
		event->links--;
		put_event(model, event);
	}
	prog->linked_event = NONE;
	prog->link.attached = false;
}

/* Follows perf_event_fd_array_get_ptr(), which tries perf_event_read_local(). */
static void array_put(struct model *model, struct call *call)
{
	fails_if(call, call->event->attr.inherit, EOPNOTSUPP, "an inherited event in a BPF array");
	if (!call_failed(call))
		model->array[call->step->array_slot] = call->event->index;
}

static const struct call_model calls[] = {
	{ .op = OP_BPF, .follow = prog_load },
	{ .op = OP_UNLOAD, .follow = prog_unload, .order = ENDS_OBJECT },
	{ .op = OP_SET_BPF, .follow = ioctl_set_bpf },
	{ .op = OP_QUERY_BPF, .follow = ioctl_query_bpf },
	{ .op = OP_LINK, .follow = link_event },
	{ .op = OP_LINK_MULTI, .follow = link_multi },
	{ .op = OP_LINK_RAW, .follow = link_raw },
	{ .op = OP_LINK_INFO, .follow = link_info },
	{ .op = OP_UNLINK, .follow = link_release, .order = ENDS_OBJECT },
	{ .op = OP_ARRAY_PUT, .follow = array_put },
};

const struct call_table bpf_calls = CALL_TABLE(calls);
