/* A new program: set the scene, open events, then alternate hits with other moves, and look. */
#include "fuzz/generator/generator.h"

#include "fuzz/generator/finish.h"
#include "fuzz/generator/moves.h"

/* No round starts in a program that is already this long. */
#define USUAL_LENGTH 14

static void set_scene(struct draft *draft)
{
	if (odds(draft, THEME_TASK, 50, 5))
		add_op(draft, OP_FORK, NONE);
	if (odds(draft, THEME_CGROUP, 70, 0))
		add_op(draft, OP_CGROUP, NONE);
	if (odds(draft, THEME_CPU | THEME_RACE, 40, 5))
		add_op(draft, OP_MIGRATE, NONE);
	if (odds(draft, THEME_PRIVILEGE, 70, 0) || odds(draft, THEME_TIMER | THEME_CALLCHAIN, 6, 0))
		add_op(draft, OP_SYSCTL, NONE);
	if (odds(draft, THEME_PRIVILEGE, 80, 0))
		add_op(draft, OP_SETUID, NONE);
	if ((draft->themes & (THEME_KPROBE | THEME_BPF)) && odds(draft, THEME_SIDEBAND, 50, 5))
		add_watcher(draft);
}

static void open_events(struct draft *draft)
{
	int count = draft->themes & THEME_GROUP ? PICK(draft, 2, 2, 3, 3, 4, 6) :
						  PICK(draft, 1, 1, 2, 2, 2, 3);

	if (draft->themes & THEME_SCOPE)
		count = MAX(count, 2);
	while (count-- && draft->cursor < USUAL_LENGTH)
		add_event(draft);
	if (odds(draft, THEME_INHERIT, 45, 0))
		add_anchor(draft);
	if (odds(draft, THEME_INHERIT, 75, 0))
		add_op(draft, OP_FORK, NONE);
}

static void add_last_hits(struct draft *draft)
{
	const unsigned int open = draft->sketch.open, ready = draft->sketch.ready;

	if (odds(draft, THEME_SCOPE | THEME_INHERIT, 70, 0)) {
		for_each_member(actor, ready)
			add_hit_by(draft, actor);
		return;
	}
	add_hit(draft, NONE);
	if (open & (open - 1))
		add_hit(draft, NONE);
}

void generate_program(const struct generator *generator, struct rng *rng, struct program *program)
{
	struct draft draft = { generator->facts, rng, themes_draw(generator, rng), program };
	int rounds = rng_between(rng, 1, 4);

	program->count = 0;
	draft_seek(&draft, 0);
	set_scene(&draft);
	open_events(&draft);
	do {
		if (chance(&draft, 80))
			add_hit(&draft, NONE);
		add_any_move(&draft);
	} while (--rounds && draft.cursor < USUAL_LENGTH);
	if (odds(&draft, THEME_EXEC, 45, 0))
		add_op(&draft, OP_EXEC, NONE);
	add_last_hits(&draft);
	add_last_look(&draft);
	finish_program(&draft);
}
