/* The operations on tracefs. */
#include <string.h>

#include "harness/oracle/calls/checks.h"
#include "harness/oracle/calls/dynamic_event.h"
#include "harness/oracle/calls/probe_command.h"
#include "harness/oracle/model/ftrace.h"
#include "harness/program/encode.h"
#include "harness/program/insns.h"

static void probe_define(struct model *model, struct call *call)
{
	const struct step *step = call->step, placed = step_placed(step, model->facts);
	struct source source = source_of_definition(step, model->facts, call->seen->id);
	AUTO_FREE char *lines = probe_definition(&placed, "");

	if (source.is_eprobe)
		check_eprobe(model, call);
	else if (source.is_fprobe)
		check_fprobe(model, call, &source);
	else
		check_commands(model, call, source.is_kprobe ? KPROBE_EVENTS : UPROBE_EVENTS,
			       lines);
	if (call_failed(call)) {
		ftrace_may_be_cleared(model);
		return;
	}
	model->probes[step->probe] = source;
	model->ftrace[step->probe].source =
		source.is_eprobe ? source_under_eprobe(step, model->facts) : source;
}

static void write_commands(struct model *model, struct call *call)
{
	AUTO_FREE char *lines = scratch_commands(call->step);

	check_commands(model, call, call->step->command_file, lines);
	ftrace_may_be_cleared(model);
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
	ftrace_may_be_cleared(model);
}

/* __add_event_to_tracers() ignores a failure, so a probe may have been defined without its files.
 */
static void may_lack_files(const struct model *model, struct call *call)
{
	may_fail_if(call, model->injected, ENOENT);
}

/* A uprobe serves either ftrace or perf. */
static void probe_trace(struct model *model, struct call *call)
{
	const struct step *step = call->step;

	call->expected->is_promised = true;
	unspecified_if(call, source_is_async(&model->ftrace[step->probe].source),
		       CAUSE_UNMODELLED_SOURCE);
	may_lack_files(model, call);
	if (!call_failed(call))
		set_put(&model->traced, step->probe, !step->off);
}

/* Follows apply_event_filter() and apply_subsystem_event_filter(), which one event may satisfy. */
static void probe_filter(struct model *model, struct call *call)
{
	const struct step *step = call->step;
	const char *text = step->text + strspn(step->text, " ");

	call->expected->is_promised = true;
	may_lack_files(model, call);
	for (int probe = 0; probe < MAX_PROBES; probe++)
		model->ftrace[probe].has_filter |= probe == step->probe || step->subsystem;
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

static void read_trace(struct model *model, struct call *call)
{
	(void)model;
	call->expected->is_promised = true;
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
	{ .op = OP_TRACED, .follow = read_trace },
	{ .op = OP_SHOW, .follow = show },
};

const struct call_table tracefs_calls = CALL_TABLE(calls);
