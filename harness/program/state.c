#include "harness/program/state.h"

#include <string.h>

void state_init(struct program_state *state)
{
	*state = (struct program_state){ .started = 1, .alive = 1, .ready = 1, .memory_count = 1 };
	state->actors[0] = (struct actor_state){ .vfork_parent = NONE, .copies = 1 };
}

bool state_has_threads(const struct program_state *state, int actor)
{
	for_each_member(other, state->alive) {
		if (other != actor && state->actors[other].process == state->actors[actor].process)
			return true;
	}
	return false;
}

bool state_can_exec(const struct program_state *state, int actor)
{
	return state->actors[actor].process == actor && !state_has_threads(state, actor);
}

static bool shares_memory(const struct program_state *state, int actor)
{
	for_each_member(other, state->alive) {
		if (other != actor && state->actors[other].memory == state->actors[actor].memory)
			return true;
	}
	return false;
}

static bool has_copy(const struct program_state *state, const struct step *step)
{
	return step->actor != EXECUTOR && set_has(state->actors[step->actor].copies, step->copy);
}

/* The enum op_need that hold for @step. */
static unsigned int needs_met(const struct program_state *state, const struct step *step)
{
	bool has_descriptor =
		set_has(state->open, step->event) && !set_has(state->detached, step->actor);
	bool has_prog = set_has(state->loaded, step->prog) || step->prog == WRONG_FD;

	return (has_descriptor ? NEEDS_DESCRIPTOR : 0) |
	       (set_has(state->mapped, step->event) ? NEEDS_RING : 0) |
	       (set_has(state->writable, step->event) ? NEEDS_WRITABLE_RING : 0) |
	       (has_prog ? NEEDS_PROG : 0) | (set_has(state->linked, step->prog) ? NEEDS_LINK : 0) |
	       (set_has(state->defined, step->probe) ? NEEDS_PROBE : 0) |
	       (has_copy(state, step) ? NEEDS_COPY : 0) | (step->race ? 0 : NEEDS_NO_RACE);
}

static bool has_room(const struct program_state *state, const struct step *step)
{
	switch (ops[step->op].makes) {
	case OBJECT_ACTOR:
		return !set_has(state->started, step->task);
	case OBJECT_EVENT:
		return !set_has(state->ever_opened, step->event);
	case OBJECT_PROG:
		return !set_has(state->ever_loaded, step->prog);
	case OBJECT_PROBE:
		return !set_has(state->ever_defined, step->probe);
	case OBJECT_DESCRIPTOR:
		return !set_has(state->duplicated, step->event);
	case OBJECT_LINK:
		return !set_has(state->linked, step->prog);
	case OBJECT_COPY:
		return !has_copy(state, step);
	case OBJECT_RING: /* a second mapping is made, and dropped at once */
	case OBJECT_NONE:
		break;
	}
	return true;
}

static bool admits_open(const struct program_state *state, const struct step *open)
{
	if (set_has(state->detached, open->actor))
		return false;
	if (open->attr.type == PERF_TYPE_TRACEPOINT && open->probe != NONE &&
	    !set_has(state->defined, open->probe))
		return false;
	if (open->task >= MAX_ACTORS)
		return true;
	/* The init of a PID namespace sees no other actor. */
	if (set_has(state->in_namespace, open->actor))
		return open->task == open->actor;
	return set_has(state->started, open->task);
}

/* What a row cannot say. */
static bool admits_special(const struct program_state *state, const struct step *step)
{
	switch (step->op) {
	case OP_OPEN:
		return admits_open(state, step);
	case OP_LINK_MULTI:
		return state->progs[step->prog]->multi &&
		       (step->task == PID_ALL || set_has(state->alive, step->task));
	case OP_TRACE: /* the kernel lets ftrace and perf share a kprobe, but not a uprobe */
		return state->probes[step->probe]->probe_type != TYPE_UPROBE;
	case OP_EPOLL:
		return !step->off || set_has(state->polled, step->event);
	case OP_EPOLL_WAIT:
		return set_has(state->polled, step->event);
	case OP_SETOWN:
		return set_has(state->alive, step->task);
	case OP_MUNMAP:
		return step->over != OVER_RING || set_has(state->open, step->event);
	case OP_REMAP:
		return !set_has(state->actors[step->actor].copies, !step->copy);
	case OP_MAP:
	case OP_UNMAP: /* a racing thread may be running that code */
		return !step->race || !shares_memory(state, step->actor);
	case OP_FORK: /* the init of a PID namespace cannot give its children to the executor */
		return !set_has(state->in_namespace, step->actor);
	case OP_EXEC:
		return state_can_exec(state, step->actor);
	case OP_DEBUGREG: /* a suspended task cannot be stopped */
		return set_has(state->ready, step->task);
	default:
		return true;
	}
}

bool state_has_performer(const struct program_state *state, const struct step *step)
{
	return step->actor == EXECUTOR ||
	       set_has(step->op == OP_WAKE ? state->blocked : state->ready, step->actor);
}

bool state_admits(const struct program_state *state, const struct step *step)
{
	return state_has_performer(state, step) &&
	       (step->other < 0 || set_has(state->open, step->other)) &&
	       !(ops[step->op].needs & ~needs_met(state, step)) && has_room(state, step) &&
	       admits_special(state, step);
}

static void start_actor(struct program_state *state, const struct step *fork)
{
	struct actor_state *child = &state->actors[fork->task];

	*child = state->actors[fork->actor];
	if (fork->fork_kind != FORK_THREAD)
		child->process = fork->task;
	if (fork->fork_kind != FORK_THREAD && fork->fork_kind != FORK_VFORK)
		child->memory = state->memory_count++;
	child->vfork_parent = fork->fork_kind == FORK_VFORK ? fork->actor : NONE;
	set_put(&state->started, fork->task, true);
	set_put(&state->alive, fork->task, true);
	set_put(&state->ready, fork->task, true);
	set_put(&state->ready, child->vfork_parent, false);
	set_put(&state->detached, fork->task, set_has(state->detached, fork->actor));
	set_put(&state->unprivileged, fork->task, set_has(state->unprivileged, fork->actor));
	set_put(&state->in_namespace, fork->task, fork->fork_kind == FORK_NEWPID);
}

static void release_vfork_parent(struct program_state *state, int actor)
{
	set_put(&state->ready, state->actors[actor].vfork_parent, true);
	state->actors[actor].vfork_parent = NONE;
}

/* In every actor that shares the performer's memory. @mapping is NULL for none. */
static void put_copy(struct program_state *state, const struct step *step, int copy,
		     const struct copy_state *mapping)
{
	for_each_member(actor, state->started) {
		if (state->actors[actor].memory != state->actors[step->actor].memory)
			continue;
		set_put(&state->actors[actor].copies, copy, mapping);
		state->actors[actor].mappings[copy] = mapping ? *mapping : (struct copy_state){ 0 };
	}
}

static void change_copy(struct program_state *state, const struct step *step)
{
	struct copy_state mapping = state->actors[step->actor].mappings[step->copy];

	if (step->op == OP_MPROTECT)
		mapping.is_writable = step->writable;
	else
		put_copy(state, step, step->copy, NULL);
	put_copy(state, step, step->copy ^ (step->op == OP_REMAP), &mapping);
}

static void make_object(struct program_state *state, const struct step *step)
{
	switch (ops[step->op].makes) {
	case OBJECT_ACTOR:
		start_actor(state, step);
		break;
	case OBJECT_EVENT:
		state->events[step->event] = step;
		set_put(&state->ever_opened, step->event, true);
		set_put(&state->open, step->event, true);
		break;
	case OBJECT_PROG:
		state->progs[step->prog] = step;
		set_put(&state->ever_loaded, step->prog, true);
		set_put(&state->loaded, step->prog, true);
		break;
	case OBJECT_PROBE:
		state->probes[step->probe] = step;
		set_put(&state->ever_defined, step->probe, true);
		set_put(&state->defined, step->probe, true);
		break;
	case OBJECT_DESCRIPTOR: /* in a race, the one that it copied may be closed already */
		set_put(&state->duplicated, step->event, set_has(state->open, step->event));
		set_put(&state->open, step->event, true);
		break;
	case OBJECT_RING:
		if (!set_has(state->mapped, step->event))
			set_put(&state->writable, step->event, !step->overwrite);
		set_put(&state->mapped, step->event, true);
		break;
	case OBJECT_LINK:
		set_put(&state->linked, step->prog, true);
		break;
	case OBJECT_COPY:
		put_copy(state, step, step->copy,
			 &(struct copy_state){ .is_overlaid = step->overlay });
		break;
	case OBJECT_NONE:
		break;
	}
}

static void destroy_object(struct program_state *state, const struct step *step)
{
	switch (ops[step->op].destroys) {
	case OBJECT_ACTOR:
		set_put(&state->alive, step->actor, false);
		set_put(&state->ready, step->actor, false);
		release_vfork_parent(state, step->actor);
		break;
	case OBJECT_PROG:
		set_put(&state->loaded, step->prog, false);
		break;
	case OBJECT_PROBE:
		set_put(&state->defined, step->probe, false);
		break;
	case OBJECT_DESCRIPTOR:
		set_put(&state->open, step->event, set_has(state->duplicated, step->event));
		set_put(&state->duplicated, step->event, false);
		break;
	case OBJECT_RING:
		set_put(&state->mapped, step->event, false);
		set_put(&state->writable, step->event, false);
		break;
	case OBJECT_LINK:
		set_put(&state->linked, step->prog, false);
		break;
	case OBJECT_COPY:
		put_copy(state, step, step->copy, NULL);
		break;
	case OBJECT_EVENT: /* only the model knows when the kernel frees one */
	case OBJECT_NONE:
		break;
	}
}

static void change_rest(struct program_state *state, const struct step *step)
{
	switch (step->op) {
	case OP_EXEC:
		set_put(&state->detached, step->actor, true);
		state->actors[step->actor].memory = state->memory_count++;
		state->actors[step->actor].copies = 1;
		memset(state->actors[step->actor].mappings, 0, sizeof(state->actors->mappings));
		release_vfork_parent(state, step->actor);
		break;
	case OP_MPROTECT:
	case OP_REMAP:
		change_copy(state, step);
		break;
	case OP_BLOCK:
	case OP_WAKE:
		set_put(&state->blocked, step->actor, step->op == OP_BLOCK);
		set_put(&state->ready, step->actor, step->op == OP_WAKE);
		break;
	case OP_CROWD:
		state->crowd = step->crowd;
		break;
	case OP_EPOLL:
		set_put(&state->polled, step->event, !step->off);
		break;
	case OP_MIGRATE:
		state->actors[step->actor].cpu = step->cpu;
		break;
	case OP_CGROUP:
		state->actors[step->actor].cgroup = step->cgroup;
		break;
	case OP_SETUID:
		set_put(&state->unprivileged, step->actor, true);
		break;
	case OP_HOTPLUG:
		for (int actor = 0; actor < MAX_ACTORS && !step->online; actor++)
			state->actors[actor].cpu = 0;
		break;
	}
}

void state_apply(struct program_state *state, const struct step *step)
{
	make_object(state, step);
	destroy_object(state, step);
	change_rest(state, step);
}
