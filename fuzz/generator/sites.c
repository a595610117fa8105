#include "fuzz/generator/sites.h"

#include <string.h>

#include "harness/program/insn_kinds.h"
#include "harness/program/insns.h"
#include "harness/program/target.h"

/* Tables of these end with a NULL name. The model counts the rows of high weight exactly. */
struct named_site {
	const char *name;
	unsigned int weight;
	struct cause cause;
};

#define EXACT_TRACEPOINTS 4
static const struct named_site tracepoints[] = {
	{ "syscalls:sys_enter_getpriority", 40, { OP_HIT, TARGET_GETPRIORITY } },
	{ "syscalls:sys_exit_getpriority", 20, { OP_HIT, TARGET_GETPRIORITY } },
	{ "syscalls:sys_enter_getppid", 12, { OP_HIT, TARGET_GETPPID } },
	{ "syscalls:sys_exit_getppid", 12, { OP_HIT, TARGET_GETPPID } },
	{ "raw_syscalls:sys_enter", 2, { OP_HIT, TARGET_GETPRIORITY } },
	{ "raw_syscalls:sys_exit", 1, { OP_HIT, TARGET_GETPPID } },
	{ "exceptions:page_fault_user", 2, { OP_HIT, TARGET_FAULT } },
	{ "sched:sched_switch", 3, { OP_SLEEP } },
	{ "sched:sched_wakeup", 4, { OP_SLEEP } },
	{ "sched:sched_stat_runtime", 1, { OP_SLEEP } },
	{ "sched:sched_process_fork", 1, { OP_FORK } },
	{ "sched:sched_process_exit", 1, { OP_EXIT } },
	{ "sched:sched_process_exec", 1, { OP_EXEC } },
	{ "task:task_rename", 3, { OP_COMM } },
	{ "timer:hrtimer_start", 1, { OP_SLEEP } },
	{ "timer:hrtimer_expire_entry", 1, { OP_SLEEP } },
	{ "kmem:kmem_cache_alloc", 1, { OP_REGION } },
	{ "cgroup:cgroup_attach_task", 1, { OP_CGROUP } },
	{}
};

static const struct named_site functions[] = {
	{ "__x64_sys_getppid", 45, { OP_HIT, TARGET_GETPPID } },
	{ "__x64_sys_getpriority", 45, { OP_HIT, TARGET_GETPRIORITY } },
	{ "__task_pid_nr_ns", 2, { OP_HIT, TARGET_GETPPID } },
	{ "handle_mm_fault", 2, { OP_HIT, TARGET_FAULT } },
	{ "__set_task_comm", 1, { OP_COMM } },
	{ "kernel_clone", 1, { OP_FORK } },
	{ "do_exit", 1, { OP_EXIT } },
	{ "hrtimer_nanosleep", 1, { OP_SLEEP } },
	{ "perf_event_for_each_child", 0, { OP_ENABLE } },
	{ "perf_iterate_sb", 0, { OP_COMM } },
	{ "__hrtimer_run_queues", 0, { OP_SLEEP } },
	{ "__x64_sys_ppoll", 0, { OP_BLOCK } },
	{ "hrtimer_wakeup", 1, { OP_SLEEP } },
	{ "perf_output_begin_forward", 1, { OP_HIT, TARGET_GETPPID } },
	{}
};

/* NULL if the kernel has none of them. */
static const struct named_site *draw_site(struct builder *builder, const struct named_site *table)
{
	const struct named_site *choice = NULL;
	unsigned int total = 0;

	for (const struct named_site *site = table; site->name; site++) {
		bool exists = table == functions ?
				      symbols_address(&builder->facts->symbols, site->name) != 0 :
				      source_find(&builder->facts->tracepoints, site->name) != NULL;

		if (exists && site->weight &&
		    rng_below(builder->rng, total += site->weight) < site->weight)
			choice = site;
	}
	return choice;
}

void draw_listed_name(struct builder *builder, struct step *open, const struct source_list *list)
{
	if (list->count)
		text_set(open->text, list->items[rng_below(builder->rng, list->count)].name);
}

void draw_tracepoint(struct builder *builder, struct step *open)
{
	const struct named_site *site = draw_site(builder, tracepoints);

	open->attr.type = PERF_TYPE_TRACEPOINT;
	if (site && chance(builder, 94))
		text_set(open->text, site->name);
	else
		draw_listed_name(builder, open, &builder->facts->tracepoints);
}

void draw_busy_tracepoint(struct builder *builder, struct step *open)
{
	const struct named_site *site = draw_site(builder, tracepoints + EXACT_TRACEPOINTS);

	open->attr.type = PERF_TYPE_TRACEPOINT;
	if (site && chance(builder, 90))
		text_set(open->text, site->name);
	else
		draw_listed_name(builder, open, &builder->facts->tracepoints);
}

void draw_uprobe_site(struct builder *builder, struct step *step)
{
	const struct facts *facts = builder->facts;

	step->retprobe = chance(builder, 40);
	if (step->retprobe && chance(builder, 40))
		step->target = PICK(builder, TARGET_RECURSE, TARGET_RECURSE, TARGET_NEST,
				    TARGET_INC, TARGET_LONGJMP, TARGET_ESCAPE);
	else if (chance(builder, 28))
		step->target = rng_between(builder->rng, TARGET_ILLEGAL, TARGET_NOP10);
	else
		step->target = rng_between(builder->rng, TARGET_PUSH, TARGET_ESCAPE);
	if (odds(builder, THEME_INVALID, 5, 0))
		step->target = TARGET_PORT;
	if (chance(builder, 25))
		step->semaphore = PICK(builder, SEMAPHORE_0, SEMAPHORE_0, SEMAPHORE_1);
	if (facts->has[FEATURE_OVERLAY] && odds(builder, THEME_MEMORY, 30, 2)) {
		text_set(step->text, OVERLAY_PATH);
	} else if (facts->has[FEATURE_I386] && odds(builder, THEME_EXEC, 25, 3)) {
		step->target = rng_between(builder->rng, TARGET_I386_PUSH, TARGET_I386_NOP10);
		step->semaphore = SEMAPHORE_NONE;
	}
}

void draw_kprobe_site(struct builder *builder, struct step *step)
{
	const struct symbols *symbols = &builder->facts->symbols;
	const struct named_site *site = draw_site(builder, functions);

	step->retprobe = chance(builder, builder->facts->has_ftrace ? 12 : 35);
	if (site && chance(builder, 95))
		text_set(step->text, site->name);
	else if (symbols->count)
		text_set(step->text, symbols->list[rng_below(builder->rng, symbols->count)].name);
}

bool draw_insn_site(struct builder *builder, struct step *step)
{
	const struct facts *facts = builder->facts;
	int kind = rng_between(builder->rng, INSN_NONE + 1, INSN_KIND_COUNT - 1);
	unsigned int seen = 0;

	for (const struct insn_site *site = facts->insns; site < facts->insns + facts->insn_count;
	     site++) {
		/* The model counts the hits of the first functions. */
		if (site->kind != kind || (seen++ && rng_below(builder->rng, 2ULL * seen)))
			continue;
		step->insn = kind;
		text_set(step->text, seen == 1 && chance(builder, 50) ? "" : site->function);
	}
	return step->insn;
}

void draw_event_site(struct builder *builder, struct step *define)
{
	bool is_tprobe = define->probe_type == TYPE_TPROBE;
	/* A tracepoint probe needs a stub of the tracepoint's own, which those of system calls
	 * lack. */
	const struct named_site *site =
		draw_site(builder, tracepoints + is_tprobe * EXACT_TRACEPOINTS);
	char *colon;

	text_set(define->text, site && chance(builder, 97) ? site->name : "syscalls:missing");
	/* This call's result is the one negative field that the model knows. */
	if (!is_tprobe && chance(builder, 20))
		text_set(define->text, "syscalls:sys_exit_getpriority");
	colon = strchr(define->text, ':');
	*colon = '.';
	if (is_tprobe) {
		AUTO_FREE char *event = xstrdup(colon + 1);

		text_set(define->text, event);
	}
}

/* Arming an ftrace site walks every ftrace record, which costs as much as several programs. */
int draw_kprobe_offset(struct builder *builder, const struct step *step)
{
	if (step->retprobe || chance(builder, builder->facts->has_ftrace ? 8 : 40))
		return 0;
	if (chance(builder, 65))
		return builder->facts->body_offset;
	return rng_between(builder->rng, 1, chance(builder, 40) ? 12 : 80);
}

void draw_breakpoint(struct builder *builder, struct event_attr *attr)
{
	uint64_t in_kernel = symbols_address(&builder->facts->symbols, "__x64_sys_getppid");

	attr->type = PERF_TYPE_BREAKPOINT;
	attr->bp_type = PICK(builder, HW_BREAKPOINT_W, HW_BREAKPOINT_W, HW_BREAKPOINT_RW,
			     HW_BREAKPOINT_RW, HW_BREAKPOINT_X);
	if (attr->bp_type == HW_BREAKPOINT_X) {
		attr->bp_addr = chance(builder, 15) && in_kernel ?
					in_kernel :
					target_address(TARGET_WATCHED, 0);
		attr->bp_len = 8;
	} else {
		attr->bp_addr = WATCHED_VAR(chance(builder, 35));
		attr->bp_len = PICK(builder, 1, 2, 4, 8, 8, 8);
	}
}

void copy_source(struct step *open, const struct step *model)
{
	open->attr.type = model->attr.type;
	open->attr.config = model->attr.config;
	open->attr.config1 = model->attr.config1;
	open->attr.config2 = model->attr.config2;
	open->attr.bp_type = model->attr.bp_type;
	open->probe = model->probe;
	open->target = model->target;
	open->retprobe = model->retprobe;
	open->semaphore = model->semaphore;
	open->by_address = model->by_address;
	open->insn = model->insn;
	text_set(open->text, model->text);
}

const struct step *site_of(const struct builder *builder, const struct step *open)
{
	if (open->attr.type != PERF_TYPE_TRACEPOINT || open->probe == NONE)
		return open;
	return builder->state.probes[open->probe] ?: open;
}

uint32_t site_type(const struct step *site)
{
	if (site->op == OP_LINK_MULTI)
		return links_uprobes(site) ? TYPE_UPROBE : TYPE_KPROBE;
	return site->op == OP_DEFINE ? (uint32_t)site->probe_type : site->attr.type;
}

static int uprobe_cause(struct builder *builder, const struct step *site)
{
	int list[MAX_LINK_SITES];
	unsigned int count = link_targets(site, list);
	int target = list[rng_below(builder->rng, count)];

	if (target == TARGET_INC && chance(builder, 50))
		return TARGET_NEST;
	if (target == TARGET_ESCAPE)
		return TARGET_LONGJMP;
	return name_of(hit_target_names, target) ? target : TARGET_PUSH;
}

static int breakpoint_cause(struct builder *builder, const struct event_attr *attr)
{
	if (attr->bp_type == HW_BREAKPOINT_X)
		return (int64_t)attr->bp_addr < 0 ? TARGET_GETPPID : TARGET_WATCHED;
	if (attr->bp_addr >= WATCHED_VAR(1))
		return TARGET_STORE1;
	return PICK(builder, TARGET_STORE0, TARGET_STORE0, TARGET_STORE0, TARGET_STORE0,
		    TARGET_LOAD0, TARGET_KSTORE0);
}

static struct cause software_cause(struct builder *builder, uint64_t config)
{
	switch (config) {
	case PERF_COUNT_SW_CPU_CLOCK:
	case PERF_COUNT_SW_TASK_CLOCK:
		return (struct cause){ OP_HIT, PICK(builder, TARGET_SPIN, TARGET_SPIN, TARGET_SPIN,
						    TARGET_FAULT) };
	case PERF_COUNT_SW_CONTEXT_SWITCHES:
		return (struct cause){ OP_SLEEP };
	case PERF_COUNT_SW_CPU_MIGRATIONS:
		return (struct cause){ OP_MIGRATE };
	case PERF_COUNT_SW_CGROUP_SWITCHES:
		return (struct cause){ OP_CGROUP };
	default:
		return (struct cause){ OP_HIT, TARGET_FAULT };
	}
}

/* A tracepoint's name without its system. */
static const char *last_part(const char *name)
{
	return strpbrk(name, ":.") ? strpbrk(name, ":.") + 1 : name;
}

/* @name may start a list. */
static struct cause named_cause(const struct named_site *table, const char *name)
{
	AUTO_FREE char *first = xstrdup(last_part(name));

	*strchrnul(first, ',') = '\0';
	for (; table->name; table++) {
		if (!strcmp(last_part(table->name), first))
			return table->cause;
	}
	return (struct cause){ OP_HIT, TARGET_FAULT };
}

struct cause draw_cause(struct builder *builder, const struct step *site)
{
	const struct insn_site *insn = insn_site_of(site, builder->facts);

	switch (site_type(site)) {
	case TYPE_UPROBE:
		if (target_is_i386(site->target))
			return (struct cause){ OP_EXEC, site->target };
		return (struct cause){ OP_HIT, uprobe_cause(builder, site) };
	case TYPE_KPROBE:
	case TYPE_FPROBE:
		return named_cause(functions, insn ? insn->function :
					      strchr(site->text, ',') && chance(builder, 50) ?
						     strrchr(site->text, ',') + 1 :
						     site->text);
	case TYPE_TPROBE:
	case TYPE_EPROBE:
	case PERF_TYPE_TRACEPOINT:
		return named_cause(tracepoints, site->text);
	case PERF_TYPE_BREAKPOINT:
		return (struct cause){ OP_HIT, breakpoint_cause(builder, &site->attr) };
	case PERF_TYPE_SOFTWARE:
		return software_cause(builder, site->attr.config);
	default:
		return (struct cause){ OP_HIT, TARGET_SPIN };
	}
}
