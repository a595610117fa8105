#include "fuzz/generator/guesses.h"

int observed_actor(const struct step *open)
{
	if (open->task == PID_SELF)
		return open->actor;
	return open->task < MAX_ACTORS ? open->task : NONE;
}

unsigned int guess_scope(const struct program_state *state, const struct guesses *guesses,
			 int event)
{
	const struct step *open = state->events[event];
	unsigned int scope = guesses->tasks[event];
	int cgroup = open->task - PID_CGROUP;

	for_each_member(actor, state->alive) {
		int own = state->actors[actor].cgroup;

		if (open->task == PID_ALL || !cgroup || cgroup == own || (cgroup == 1 && own == 2))
			set_put(&scope, actor, true);
		if (open->cpu >= 0 && open->cpu != state->actors[actor].cpu)
			set_put(&scope, actor, false);
	}
	return scope;
}

unsigned int hittable_events(const struct program_state *state)
{
	unsigned int events = 0;

	for_each_member(event, state->open) {
		const struct event_attr *attr = &state->events[event]->attr;

		set_put(&events, event,
			attr->type != PERF_TYPE_SOFTWARE ||
				(attr->config != PERF_COUNT_SW_DUMMY &&
				 attr->config != PERF_COUNT_SW_BPF_OUTPUT));
	}
	return events;
}

/*
 * This admits more than state_admits(): of two steps that make one object, the first was probably
 * meant to fail, so the second counts.
 */
static bool expects_effect(const struct program_state *state, const struct step *step)
{
	if (!state_has_performer(state, step))
		return false;
	switch (step->op) {
	case OP_FORK:
		return !set_has(state->alive, step->task) &&
		       !set_has(state->in_namespace, step->actor);
	case OP_EXEC:
		return state_can_exec(state, step->actor);
	case OP_HOTPLUG: /* the generator does not follow the tasks that it moves */
		return false;
	default:
		return !(ops[step->op].needs & NEEDS_DESCRIPTOR) ||
		       set_has(state->open, step->event);
	}
}

static void inherit_events(const struct program_state *state, struct guesses *guesses,
			   const struct step *fork)
{
	for_each_member(event, state->open) {
		const struct event_attr *attr = &state->events[event]->attr;

		if (attr->inherit && set_has(guesses->tasks[event], fork->actor) &&
		    (fork->fork_kind == FORK_THREAD || !attr->inherit_thread))
			set_put(&guesses->tasks[event], fork->task, true);
	}
}

void guess_apply(struct program_state *state, struct guesses *guesses, const struct step *step)
{
	if (!expects_effect(state, step))
		return;
	switch (step->op) {
	case OP_OPEN:
		guesses->tasks[step->event] = 0;
		set_put(&guesses->tasks[step->event], observed_actor(step), true);
		set_put(&guesses->redirected, step->event, step->open_flags & PERF_FLAG_FD_OUTPUT);
		set_put(&guesses->disabled, step->event, step->attr.disabled);
		break;
	case OP_ENABLE:
	case OP_REFRESH:
	case OP_DISABLE:
		set_put(&guesses->disabled, step->event, step->op == OP_DISABLE);
		break;
	case OP_FORK:
		inherit_events(state, guesses, step);
		break;
	case OP_SET_OUTPUT:
		set_put(&guesses->redirected, step->event, step->other >= 0);
		break;
	case OP_SET_BPF:
	case OP_LINK:
		set_put(&guesses->with_prog, step->event, true);
		break;
	case OP_MMAP: /* here too, the second counts */
		set_put(&state->mapped, step->event, false);
		break;
	}
	state_apply(state, step);
}
