/*
 * A new program is a scenario, a trial or the life of a probe, or has a free form: some setup, some
 * events, hits between other moves, and final reads.
 *
 * The files here depend one way. From the top: mutator; edits and generator; listeners, scenario,
 * trials, race_trials, counters and probe_lives; the plans of events, notify, tasks and memory;
 * moves; races; equip; bpf; opens; sources; tracefs and rings; hits; steps; attrs, expressions and
 * sites; novelties; values; builder; guesses, focus and themes. The plans reach steps.c through a
 * table.
 */
#include "fuzz/generator/generator.h"

#include <stdlib.h>

#include "fuzz/generator/bpf.h"
#include "fuzz/generator/counters.h"
#include "fuzz/generator/equip.h"
#include "fuzz/generator/events.h"
#include "fuzz/generator/finish.h"
#include "fuzz/generator/focus.h"
#include "fuzz/generator/hits.h"
#include "fuzz/generator/listeners.h"
#include "fuzz/generator/memory.h"
#include "fuzz/generator/moves.h"
#include "fuzz/generator/notify.h"
#include "fuzz/generator/opens.h"
#include "fuzz/generator/probe_lives.h"
#include "fuzz/generator/race_trials.h"
#include "fuzz/generator/rings.h"
#include "fuzz/generator/scenario.h"
#include "fuzz/generator/steps.h"
#include "fuzz/generator/tasks.h"
#include "fuzz/generator/tracefs.h"
#include "fuzz/generator/trials.h"

#define RACE_PERCENT 67 /* with two CPUs */
#define COUNTER_PERCENT 50 /* of the rest, with a hardware PMU */
#define PROBE_LIFE_PERCENT 14 /* of the rest */
#define SCENARIO_PERCENT 48 /* of the rest */
#define TRIAL_PERCENT 25 /* of the rest */

/* Not all: a second event on a probe can hide what is wrong with the first. */
#define LISTENER_PERCENT 90

/* No round starts in a program that is already this long. */
#define USUAL_LENGTH 14

int generator_open(const struct facts *facts, const char *focus, struct generator **generator)
{
	static const struct plan *const subjects[] = { event_plans, ring_plans,	   bpf_plans,
						       task_plans,  tracefs_plans, memory_plans,
						       notify_plans };
	struct generator result = { .facts = facts };
	int error = themes_limit(facts, focus, &result.themes);

	if (error)
		return error;
	for (size_t i = 0; i < ARRAY_SIZE(subjects); i++) {
		for (int op = 0; op < OP_COUNT; op++) {
			if (subjects[i][op].tune || subjects[i][op].follow)
				result.plans[op] = subjects[i][op];
		}
	}
	*generator = xmemdup(&result, sizeof(result));
	return 0;
}

void generator_close(struct generator *generator)
{
	free(generator);
}

int focus_check(const char *focus)
{
	unsigned int themes;

	return focus_parse(focus, &themes);
}

bool focus_admits(const char *focus, const struct program *program)
{
	unsigned int themes;

	return !focus_parse(focus, &themes) && program_in_focus(program, themes);
}

static void add_setup(struct builder *builder)
{
	if (odds(builder, THEME_TASK, 50, 5))
		add_op(builder, OP_FORK, NONE);
	if (odds(builder, THEME_CGROUP, 70, 0))
		add_op(builder, OP_CGROUP, NONE);
	if (odds(builder, THEME_CPU | THEME_RACE, 40, 5))
		add_op(builder, OP_MIGRATE, NONE);
	if (odds(builder, THEME_PRIVILEGE, 70, 0) ||
	    odds(builder, THEME_TIMER | THEME_CALLCHAIN, 6, 0))
		add_op(builder, OP_SYSCTL, NONE);
	if (odds(builder, THEME_PRIVILEGE, 80, 0))
		add_op(builder, OP_SETUID, NONE);
	if ((builder->themes & (THEME_KPROBE | THEME_BPF | THEME_CGROUP)) &&
	    odds(builder, THEME_SIDEBAND, 50, 5))
		add_watcher(builder);
}

static void open_events(struct builder *builder)
{
	int count = builder->themes & THEME_GROUP ? PICK(builder, 2, 2, 3, 3, 4, 6) :
						    PICK(builder, 1, 1, 2, 2, 2, 3);

	if (builder->themes & THEME_SCOPE)
		count = MAX(count, 2);
	while (count-- && builder->cursor < USUAL_LENGTH)
		add_event(builder);
	if (odds(builder, THEME_INHERIT, 45, 0))
		add_anchor(builder);
	if (odds(builder, THEME_INHERIT, 75, 0))
		add_op(builder, OP_FORK, NONE);
}

static void add_last_hits(struct builder *builder)
{
	const unsigned int open = builder->state.open, ready = builder->state.ready;

	if (odds(builder, THEME_SCOPE | THEME_INHERIT, 70, 0)) {
		for_each_member(actor, ready)
			add_hit_by(builder, actor);
		return;
	}
	add_hit(builder, NONE);
	if (open & (open - 1))
		add_hit(builder, NONE);
}

static void add_free_form(struct builder *builder)
{
	int rounds = rng_between(builder->rng, 1, 4);

	add_setup(builder);
	open_events(builder);
	do {
		if (chance(builder, 80))
			add_hit(builder, NONE);
		add_any_move(builder);
	} while (--rounds && builder->cursor < USUAL_LENGTH);
	if (odds(builder, THEME_EXEC, 45, 0))
		add_op(builder, OP_EXEC, NONE);
	add_last_hits(builder);
	add_final_reads(builder);
}

/* A scenario draws its own traits, so it can follow a focus only on sources. */
static unsigned int scenario_sources(const struct generator *generator)
{
	if (generator->themes.focus & ~SOURCE_THEMES)
		return 0;
	return (generator->themes.focus ?: generator->themes.available) & SCENARIO_SOURCES;
}

static void draw_program(const struct generator *generator, struct rng *rng,
			 struct program *program)
{
	struct builder builder = builder_start(generator, rng, program);

	program->count = 0;
	builder_seek(&builder, 0);
	if (generator->facts->has[FEATURE_SMP] &&
	    (generator->themes.focus & ~SOURCE_THEMES ? builder.themes & THEME_RACE :
							chance(&builder, RACE_PERCENT)))
		add_race_trial(&builder);
	else if (generator->facts->has[FEATURE_HARDWARE] && builder.sources & THEME_PMU &&
		 !(generator->themes.focus & ~SOURCE_THEMES) && chance(&builder, COUNTER_PERCENT))
		add_counter_trial(&builder);
	else if (!(generator->themes.focus & ~SOURCE_THEMES) &&
		 chance(&builder, PROBE_LIFE_PERCENT))
		add_probe_life(&builder);
	else if (scenario_sources(generator) && chance(&builder, SCENARIO_PERCENT))
		add_scenario(&builder, scenario_sources(generator));
	else if (!(generator->themes.focus & ~SOURCE_THEMES) && chance(&builder, TRIAL_PERCENT))
		add_trial(&builder);
	while (!program->count) /* the kernel may lack the source that was drawn */
		add_free_form(&builder);
	finish_program(&builder);
}

void generate_outline(const struct generator *generator, struct rng *rng, struct program *program)
{
	do
		draw_program(generator, rng, program);
	while (!program_in_focus(program, generator->themes.focus));
}

void fill_outline(const struct generator *generator, struct rng *rng, struct program *program)
{
	struct builder builder = builder_start(generator, rng, program);

	if (!chance(&builder, LISTENER_PERCENT))
		return;
	add_listeners(&builder);
	finish_program(&builder);
}

void generate_program(const struct generator *generator, struct rng *rng, struct program *program)
{
	generate_outline(generator, rng, program);
	fill_outline(generator, rng, program);
}
