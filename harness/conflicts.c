#include "harness/conflicts.h"

#include <stdlib.h>
#include <string.h>

#include "harness/base/map.h"

/* A rival waits twice as long as the held step took, and this: a fresh guest is slower. */
#define RIVAL_MARGIN_NS 40000
#define LATEST_START_NS 100000000

/* In logged instructions, which are about a third of all. */
#define PAIR_DISTANCE 80

/* A party is a step, or what runs aside for it. */
#define PARTIES (2 * MAX_STEPS)

/* How one party has used one word. Places are one higher here, so that 0 is none. */
struct use {
	uint32_t read_place, write_place; /* of the first */
	uint64_t read_locks, write_locks; /* those that it held every time */
	unsigned int cpus; /* as bits */
};

/* Where a party is, by the accesses so far. */
struct position {
	struct conflict last; /* its latest watched instruction */
	uint32_t moves; /* how many of those it has run */
	uint32_t unlocked_at; /* that number when it last let go of a shared lock */
	uint64_t locks; /* the shared ones that it holds */
	uint32_t written_place; /* if it has just written what a rival uses: the rival's place */
};

struct finder {
	const struct program *program;
	const struct race_log *log;
	struct position positions[PARTIES];

	struct map lockers; /* by word: a party that has locked it, plus one */
	struct map lock_bits; /* by word, for the locks that several parties take */
	struct map use_numbers; /* by word and party: an index in the next, plus one */
	struct use *uses;
	size_t use_count;
	struct map passes, listed;
	struct map used_at; /* by word and party: its moves then */

	struct conflict *list;
	size_t count;
};

static uint64_t word_of(const struct race_access *access)
{
	return access->address / 8;
}

static unsigned int party_of(const struct race_access *access)
{
	return 2 * access->step + access->is_aside;
}

static void note_lock(struct finder *finder, const struct race_access *access)
{
	uint64_t *locker;

	if (access->place != PLACE_LOCK || !access->is_write)
		return;
	locker = map_at(&finder->lockers, word_of(access));
	*locker = *locker ?: party_of(access) + 1;
	if (*locker != party_of(access) + 1 && finder->lock_bits.count < 64 &&
	    !map_get(&finder->lock_bits, word_of(access))) {
		uint64_t bit = BIT(finder->lock_bits.count);

		*map_at(&finder->lock_bits, word_of(access)) = bit;
	}
}

/* An unlock may have been inlined, so any other write to a lock counts as one. */
static void follow_locks(struct finder *finder, const struct race_access *access)
{
	struct position *position = &finder->positions[party_of(access)];
	uint64_t bit = access->is_write ? map_get(&finder->lock_bits, word_of(access)) : 0;

	if (access->place != PLACE_LOCK && position->locks & bit)
		position->unlocked_at = position->moves;
	position->locks =
		access->place == PLACE_LOCK ? position->locks | bit : position->locks & ~bit;
}

static void note_use(struct finder *finder, const struct race_access *access)
{
	struct position *position = &finder->positions[party_of(access)];
	uint64_t *number =
		map_at(&finder->use_numbers, word_of(access) * PARTIES + party_of(access));
	struct use *use;

	if (!*number) {
		*ARRAY_APPEND(finder->uses, finder->use_count) =
			(struct use){ .read_locks = UINT64_MAX, .write_locks = UINT64_MAX };
		*number = finder->use_count;
	}
	use = &finder->uses[*number - 1];
	use->cpus |= BIT(access->cpu);
	if (access->place < NO_PLACE)
		position->last.place = access->place;
	if (access->is_write) {
		use->write_place = use->write_place ?: position->last.place + 1;
		use->write_locks &= position->locks;
	} else {
		use->read_place = use->read_place ?: position->last.place + 1;
		use->read_locks &= position->locks;
	}
	follow_locks(finder, access);
}

/* Where a rival uses the word against @access, with no lock to keep the two apart; or 0. */
static uint32_t find_rival(const struct finder *finder, const struct race_access *access)
{
	const struct program *program = finder->program;
	uint64_t locks = finder->positions[party_of(access)].locks;
	int race = program->steps[access->step].race;
	unsigned int step = access->step;

	while (step && program->steps[step - 1].race == race)
		step--;
	for (unsigned int party = 2 * step;
	     party / 2 < program->count && program->steps[party / 2].race == race; party++) {
		uint64_t number =
			party == party_of(access) ?
				0 :
				map_get(&finder->use_numbers, word_of(access) * PARTIES + party);
		const struct use *use = number ? &finder->uses[number - 1] : NULL;

		/* What runs aside on a step's own CPU comes before the step, or after it. */
		if (!use || ((access->is_aside || party % 2) && use->cpus == BIT(access->cpu)))
			continue;
		if (use->write_place && !(use->write_locks & locks))
			return use->write_place;
		if (use->read_place && access->is_write && !(use->read_locks & locks))
			return use->read_place;
	}
	return 0;
}

/* A loop meets the same word at the same place again and again, and the first time must do. */
static bool list(struct finder *finder, const struct position *position, uint32_t rival,
		 uint64_t word)
{
	struct conflict conflict = position->last;
	uint64_t key = (word * MAX_STEPS + conflict.step) * 0x9e3779b97f4a7c15 + conflict.place;

	if ((*map_at(&finder->listed, key))++)
		return false;
	conflict.rival_place = rival - 1;
	*ARRAY_APPEND(finder->list, finder->count) = conflict;
	return true;
}

static bool is_recent(const struct position *position, uint32_t moves)
{
	return moves && moves < position->moves && position->moves - moves <= PAIR_DISTANCE;
}

static bool follows_closely(struct finder *finder, const struct race_access *access)
{
	const struct position *position = &finder->positions[party_of(access)];
	uint64_t *used_at = map_at(&finder->used_at, word_of(access) * PARTIES + party_of(access));
	uint32_t before = access->place < NO_PLACE ? *used_at : position->unlocked_at;

	*used_at = position->moves;
	return is_recent(position, before);
}

static void note_conflict(struct finder *finder, const struct race_access *access)
{
	struct position *position = &finder->positions[party_of(access)];
	uint32_t rival = access->place == PLACE_UNLOCK ? 0 : find_rival(finder, access);
	/* A hold in an IPI would stop its sender too, so its accesses count for the call. */
	bool is_watched = access->place < NO_PLACE && !access->is_remote;

	/* What runs aside once the step is over cannot be held while it goes on. */
	if (access->is_aside &&
	    access - finder->log->accesses >= finder->log->ended_at[access->step])
		return;
	/* One instruction may make several accesses. */
	if (is_watched && (!position->moves || access->place != position->last.place)) {
		position->moves++;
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
	position->last.splits_a_pair |= follows_closely(finder, access) && rival;
	if (rival && position->moves && list(finder, position, rival, word_of(access)) &&
	    access->is_write && is_watched)
		position->written_place = rival;
	follow_locks(finder, access);
}

static void for_each_access(struct finder *finder,
			    void (*visit)(struct finder *finder, const struct race_access *access))
{
	memset(finder->positions, 0, sizeof(finder->positions));
	for (uint32_t i = 0; i < finder->log->count; i++) {
		const struct race_access *access = &finder->log->accesses[i];

		/* The guest says which step it is in. */
		if (access->step < finder->program->count &&
		    finder->program->steps[access->step].race)
			visit(finder, access);
	}
}

struct conflict *conflicts_find(const struct program *program, const struct outcome *outcome,
				size_t *count)
{
	struct finder finder = { program, outcome->race };

	for_each_access(&finder, note_lock);
	for_each_access(&finder, note_use);
	for_each_access(&finder, note_conflict);
	map_free(&finder.lockers);
	map_free(&finder.lock_bits);
	map_free(&finder.use_numbers);
	free(finder.uses);
	map_free(&finder.used_at);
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
				   MIN(2ULL * conflict->ns + RIVAL_MARGIN_NS, LATEST_START_NS);
		if (step != held)
			step_clear_switch(step);
	}
	return true;
}
