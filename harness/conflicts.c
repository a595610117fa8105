#include "harness/conflicts.h"

#include <stdlib.h>

#include "harness/base/map.h"

/* For a rival to wake up and make its call. */
#define RIVAL_MARGIN_NS 20000
#define LATEST_START_NS 100000000

/* How one step has used one word: the places of its first read and its first write, plus one. */
union use {
	uint64_t packed;
	struct {
		uint32_t read, write;
	};
};

/* Where a step is, by the accesses so far. */
struct position {
	struct conflict last; /* its latest watched instruction */
	bool has_moved;
	uint32_t written_place; /* if that wrote what a rival uses: the rival's place, plus one */
};

struct finder {
	const struct program *program;
	const struct race_log *log;
	struct map uses, passes, listed;
	struct position positions[MAX_STEPS];
	struct conflict *list;
	size_t count;
};

static uint64_t word_key(uint64_t address, unsigned int step)
{
	return (address >> 3) * MAX_STEPS + step;
}

static void note_uses(struct finder *finder)
{
	uint32_t places[MAX_STEPS] = { 0 };

	for (uint32_t i = 0; i < finder->log->count; i++) {
		const struct race_access *access = &finder->log->accesses[i];
		uint64_t *packed = map_at(&finder->uses, word_key(access->address, access->step));
		union use use = { *packed };
		uint32_t *first = access->is_write ? &use.write : &use.read;

		if (access->place != NO_PLACE)
			places[access->step] = access->place;
		*first = *first ?: places[access->step] + 1;
		*packed = use.packed;
	}
}

/* The place, plus one, at which a rival's use of the word conflicts with @access; or 0. */
static uint32_t find_rival(const struct finder *finder, const struct race_access *access)
{
	const struct program *program = finder->program;
	int race = program->steps[access->step].race;
	unsigned int step = access->step;

	while (step && program->steps[step - 1].race == race)
		step--;
	for (; step < program->count && program->steps[step].race == race; step++) {
		union use use;

		if (step == access->step)
			continue;
		use.packed = map_get(&finder->uses, word_key(access->address, step));
		if (use.write || (use.read && access->is_write))
			return use.write ?: use.read;
	}
	return 0;
}

/* A loop meets the same word at the same place again and again, and the first time must do. */
static bool list(struct finder *finder, const struct position *position, uint32_t rival,
		 uint64_t address)
{
	struct conflict conflict = position->last;
	uint64_t key = word_key(address, conflict.step) * 0x9e3779b97f4a7c15 + conflict.place;

	if ((*map_at(&finder->listed, key))++)
		return false;
	conflict.rival_place = rival - 1;
	*ARRAY_APPEND(finder->list, finder->count) = conflict;
	return true;
}

static void follow(struct finder *finder, const struct race_access *access)
{
	struct position *position = &finder->positions[access->step];
	uint32_t rival = find_rival(finder, access);

	/* One instruction may make several accesses. */
	if (access->place != NO_PLACE &&
	    (!position->has_moved || access->place != position->last.place)) {
		position->has_moved = true;
		position->last = (struct conflict){
			.step = access->step,
			.place = access->place,
			.skip = (*map_at(&finder->passes,
					 access->place * MAX_STEPS + access->step))++,
			.ns = access->by_ns - finder->log->began_ns[access->step],
		};
		if (position->written_place && !rival)
			list(finder, position, position->written_place, 0);
		position->written_place = 0;
	}
	if (rival && position->has_moved && list(finder, position, rival, access->address) &&
	    access->is_write && access->place != NO_PLACE)
		position->written_place = rival;
}

struct conflict *conflicts_find(const struct program *program, const struct outcome *outcome,
				size_t *count)
{
	struct finder finder = { program, outcome->race };

	note_uses(&finder);
	for (uint32_t i = 0; i < finder.log->count; i++) {
		const struct race_access *access = &finder.log->accesses[i];

		/* The guest says which step it is in. */
		if (access->step < program->count && program->steps[access->step].race)
			follow(&finder, access);
	}
	map_free(&finder.uses);
	map_free(&finder.passes);
	map_free(&finder.listed);
	*count = finder.count;
	return finder.list;
}

bool conflict_aim(const struct conflict *conflict, const struct harness *harness, bool keeps_order,
		  struct program *program)
{
	struct step *held = &program->steps[conflict->step];
	uint64_t address = vm_edge_address(harness_vm(harness), conflict->place);

	step_clear_switch(held);
	held->switch_skip = conflict->skip;
	if (!symbols_name_location(&harness_facts(harness)->symbols, address, held->switch_point,
				   sizeof(held->switch_point)) ||
	    step_problem(held)) {
		step_clear_switch(held);
		return false;
	}
	for_each_step(step, program) {
		if (keeps_order || step->race != held->race)
			continue;
		step->at = step == held ?
				   0 :
				   MIN(conflict->ns * 5ULL / 4 + RIVAL_MARGIN_NS, LATEST_START_NS);
		if (step != held)
			step_clear_switch(step);
	}
	return true;
}
