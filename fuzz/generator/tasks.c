#include "fuzz/generator/tasks.h"

#include "fuzz/generator/hits.h"
#include "fuzz/generator/moves.h"
#include "fuzz/generator/steps.h"
#include "harness/program/debugreg.h"
#include "harness/program/target.h"

static bool tune_fork(struct builder *builder, struct step *step)
{
	step->task = builder_new_name(builder, OBJECT_ACTOR);
	step->fork_kind = PICK(builder, FORK_PROCESS, FORK_PROCESS, FORK_THREAD);
	if (odds(builder, THEME_TASK | THEME_EXEC, 30, 5))
		step->fork_kind = PICK(builder, FORK_VFORK, FORK_NEWPID);
	return step->task != NONE && !(builder->state.in_namespace & BIT(step->actor));
}

/* A child's life: it causes hits, perhaps runs another program, and often ends. */
static void follow_fork(struct builder *builder, const struct step *step)
{
	bool suspends = step->fork_kind == FORK_VFORK;

	if (!builder->state.open && !suspends)
		return;
	if (chance(builder, 80))
		add_hit_by(builder, step->task);
	if (state_can_exec(&builder->state, step->task) && odds(builder, THEME_EXEC, 50, 0))
		add_own(builder, OP_EXEC, step->task);
	else if (suspends ? chance(builder, 70) : odds(builder, THEME_INHERIT, 45, 10))
		add_own(builder, OP_EXIT, step->task);
}

static bool tune_exec(struct builder *builder, struct step *step)
{
	if (builder->facts->has[FEATURE_I386] && chance(builder, 10))
		step->target = rng_between(builder->rng, TARGET_I386_PUSH, TARGET_I386_NOP10);
	return state_can_exec(&builder->state, step->actor);
}

static void follow_exec(struct builder *builder, const struct step *step)
{
	if (chance(builder, 75))
		add_hit_by(builder, step->actor);
}

/* Without an actor there are no more hits. */
static bool tune_exit(struct builder *builder, struct step *step)
{
	return (builder->state.alive & ~BIT(step->actor)) || chance(builder, 15);
}

static bool tune_comm(struct builder *builder, struct step *step)
{
	text_set(step->text, PICK_TEXT(builder, "actor", "a", "seven77", "eight888", "init", "",
				       "fifteen-letters", "more than sixteen letters"));
	return true;
}

static bool tune_migrate(struct builder *builder, struct step *step)
{
	step->cpu = !builder->state.actors[step->actor].cpu;
	return true;
}

/* Long sleeps span timer ticks, at which the kernel unthrottles, rotates and sets frequencies. */
static bool tune_sleep(struct builder *builder, struct step *step)
{
	step->sleep_us = chance(builder, 75) ? builder_scale(builder, 10, 1000) :
					       builder_scale(builder, 4000, 50000);
	if (chance(builder, 60))
		step->actor = builder_member(builder, builder->state.ready);
	return true;
}

static bool tune_sysctl(struct builder *builder, struct step *step)
{
	if (odds(builder, THEME_PRIVILEGE, 80, 0))
		step->sysctl = SYSCTL_PARANOID;
	else if (odds(builder, THEME_KPROBE, 50, 0))
		step->sysctl = SYSCTL_OPTIMIZE;
	else if (odds(builder, THEME_TIMER, 70, 0))
		step->sysctl = PICK(builder, SYSCTL_RATE, SYSCTL_RATE, SYSCTL_CPU_TIME);
	switch (step->sysctl) {
	case SYSCTL_PARANOID:
		step->sysctl_value = rng_between(builder->rng, -1, 3);
		break;
	case SYSCTL_RATE:
		step->sysctl_value = PICK(builder, 1, 250, 1000, 2000, 10000, 100000);
		break;
	case SYSCTL_STACK:
		step->sysctl_value = PICK(builder, 0, 1, 2, 3, 4, 8, 200);
		break;
	case SYSCTL_CPU_TIME:
		step->sysctl_value = PICK(builder, 0, 1, 50, 100);
		break;
	default:
		step->sysctl_value = chance(builder, 25);
	}
	return true;
}

static void follow_sysctl(struct builder *builder, const struct step *step)
{
	struct step optimize = *step;

	if (step->sysctl != SYSCTL_OPTIMIZE || step->sysctl_value || !builder->state.open ||
	    chance(builder, 50))
		return;
	add_hit(builder, NONE);
	optimize.sysctl_value = 1;
	builder_add(builder, &optimize);
}

static void follow_hotplug(struct builder *builder, const struct step *step)
{
	struct step online = *step;

	if (step->online || chance(builder, 40))
		return;
	add_any_move(builder);
	online.online = 1;
	builder_add(builder, &online);
}

static bool tune_debugreg(struct builder *builder, struct step *step)
{
	step->task = builder_member(builder, builder->state.ready);
	step->dr_slot = PICK(builder, 0, 0, 0, 1, 2, 3);
	step->dr_access =
		PICK(builder, ACCESS_WRITE, ACCESS_WRITE, ACCESS_READ_WRITE, ACCESS_EXECUTE);
	step->dr_len = step->dr_access == ACCESS_EXECUTE ? 1 : PICK(builder, 1, 2, 4, 8);
	step->dr_offset = chance(builder, 85) ? 0 : PICK(builder, 1, 4, 8);
	step->off = chance(builder, 15);
	return step->task != NONE;
}

/* A second one changes the breakpoint, or competes with it and the events for a slot. */
static void follow_debugreg(struct builder *builder, const struct step *step)
{
	struct step next = *step;

	if (chance(builder, 50) && tune_debugreg(builder, &next))
		builder_add(builder, &next);
	add_hit_by(builder, step->task);
}

static bool tune_mux_interval(struct builder *builder, struct step *step)
{
	step->mux_ms = PICK(builder, 1, 1, 2, 4, 0);
	return true;
}

static void follow_block(struct builder *builder, const struct step *step)
{
	if (chance(builder, 70))
		add_any_move(builder);
	if (chance(builder, 85))
		add_own(builder, OP_WAKE, step->actor);
}

static bool tune_wake(struct builder *builder, struct step *step)
{
	step->actor = builder_member(builder, builder->state.blocked);
	return step->actor != NONE;
}

const struct plan task_plans[OP_COUNT] = {
	[OP_FORK] = { .tune = tune_fork, .follow = follow_fork },
	[OP_EXEC] = { .tune = tune_exec, .follow = follow_exec },
	[OP_EXIT] = { .tune = tune_exit },
	[OP_COMM] = { .tune = tune_comm },
	[OP_MIGRATE] = { .tune = tune_migrate },
	[OP_DEBUGREG] = { .tune = tune_debugreg, .follow = follow_debugreg },
	[OP_MUX_INTERVAL] = { .tune = tune_mux_interval },
	[OP_BLOCK] = { .follow = follow_block },
	[OP_WAKE] = { .tune = tune_wake },
	[OP_SLEEP] = { .tune = tune_sleep },
	[OP_SYSCTL] = { .tune = tune_sysctl, .follow = follow_sysctl },
	[OP_HOTPLUG] = { .follow = follow_hotplug },
};
