/* The operations on tracefs. */
#include <string.h>

#include "harness/oracle/calls/checks.h"
#include "harness/oracle/calls/probe_command.h"
#include "harness/program/encode.h"

static void probe_define(struct model *model, struct call *call)
{
	const struct step *step = call->step;
	AUTO_FREE char *lines = probe_definition(step, TARGET_PATH);

	check_commands(model, call, step->probe_type == TYPE_UPROBE ? UPROBE_EVENTS : KPROBE_EVENTS,
		       lines);
	if (!call_failed(call))
		model->probes[step->probe] =
			source_of_definition(step, model->facts, call->seen->id);
}

static void write_commands(struct model *model, struct call *call)
{
	AUTO_FREE char *lines = scratch_commands(call->step);

	check_commands(model, call, call->step->command_file, lines);
}

/* Follows unregister_trace_kprobe() and unregister_trace_uprobe(). */
static void probe_undefine(struct model *model, struct call *call)
{
	static const char fault[] = "a probe that is in use";
	int probe = call->step->probe;

	call->expected->is_promised = true;
	fails_if(call, set_has(model->traced, probe), EBUSY, fault);
	for_each_event(event, model) {
		if (!sources_share_call(&event->source, &model->probes[probe]))
			continue;
		fails_if(call, event->alive, EBUSY, fault);
		/* A copy, or a signal that is on its way, lets go of it a little later. */
		may_fail_if(call, event->past.had_children || event->attr.sigtrap, EBUSY);
	}
	if (!call_failed(call))
		model->probes[probe] = (struct source){ 0 };
}

/* A uprobe serves either ftrace or perf. */
static void probe_trace(struct model *model, struct call *call)
{
	const struct step *step = call->step;

	call->expected->is_promised = true;
	unspecified_if(call, model->probes[step->probe].kind != SOURCE_KPROBE,
		       CAUSE_UNMODELLED_SOURCE);
	if (!call_failed(call))
		set_put(&model->traced, step->probe, !step->off);
}

/* Follows apply_event_filter() and apply_subsystem_event_filter(), which one event may satisfy. */
static void probe_filter(struct model *model, struct call *call)
{
	const struct step *step = call->step;
	const char *text = step->text + strspn(step->text, " ");

	call->expected->is_promised = true;
	if (*text == '0' && !text[1 + strspn(text + 1, " ")])
		return;
	/* process_system_preds() has one error for whatever has failed. */
	may_fail_if(call, step->subsystem && injects_failure(model, step), EINVAL);
	if (step->subsystem && model->state.defined != BIT(step->probe)) {
		may_fail_if(call, true, EINVAL);
		return;
	}
	check_filter(model, call, &model->probes[step->probe]);
}

static void show(struct model *model, struct call *call)
{
	(void)model;
	call->expected->is_promised = true;
	may_fail_if(call, true, ENOENT);
}

static const struct call_model calls[] = {
	{ .op = OP_DEFINE, .follow = probe_define },
	{ .op = OP_COMMAND, .follow = write_commands },
	{ .op = OP_UNDEFINE, .follow = probe_undefine, .order = ENDS_OBJECT },
	{ .op = OP_TRACE, .follow = probe_trace },
	{ .op = OP_TRACE_FILTER, .follow = probe_filter },
	{ .op = OP_SHOW, .follow = show },
};

const struct call_table tracefs_calls = CALL_TABLE(calls);
