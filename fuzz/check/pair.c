#include "fuzz/check/pair.h"

#include <stdlib.h>
#include <string.h>

#include "harness/differ/builds.h"

/* The TSC counts instructions, so the kernel takes each for 1.6 ns. */
#define SLOW_CLOCK "tsc_early_khz=625000"

/* Stands between a harness and its witnesses. */
struct gate {
	struct known_list inner;
	bool *is_open; /* one for each entry */
};

struct pair {
	const struct check_plan *plan;
	struct harness *harnesses[NR_GUESTS][NR_SIDES];
	struct gate gates[NR_SIDES];
	struct program relocated;
};

static enum presence measure_if_asked(const struct known_entry *entry, void *context)
{
	const struct gate *gate = context;

	return gate->is_open[entry - gate->inner.entries] ?
		       gate->inner.measure(entry, gate->inner.context) :
		       PRESENCE_UNKNOWN;
}

static void install_gate(struct gate *gate, struct known_list *known)
{
	*gate = (struct gate){ *known, xzalloc(known->count + 1) };
	known->measure = measure_if_asked;
	known->context = gate;
}

int pair_harness(struct pair *pair, enum guests guests, enum side side, struct harness **harness)
{
	struct vm_options options = pair->plan->kernels[side].options;
	struct harness **slot = &pair->harnesses[guests][side];
	AUTO_FREE char *append = NULL;
	int error = 0;

	if (guests != GUESTS_WARM)
		options.mark_count = 0;
	if (guests == GUESTS_SLOW)
		options.append = append = xasprintf("%s " SLOW_CLOCK, options.append ?: "");
	if (!*slot)
		error = harness_open(&options, slot);
	if (!error && (guests == GUESTS_SLOW || pair->plan->request->no_rules))
		harness_known(*slot)->measure = NULL;
	*harness = *slot;
	return error;
}

int pair_open(const struct check_plan *plan, struct pair **opened)
{
	struct pair *pair = *opened = xzalloc(sizeof(*pair));
	int error = 0;

	pair->plan = plan;
	for (int side = 0; !error && side < NR_SIDES; side++) {
		struct harness *harness;

		error = pair_harness(pair, GUESTS_WARM, side, &harness);
		if (!error && !plan->request->no_rules)
			install_gate(&pair->gates[side], harness_known(harness));
	}
	return error;
}

void pair_close(struct pair *pair)
{
	for (int side = 0; pair && side < NR_SIDES; side++) {
		for (int guests = 0; guests < NR_GUESTS; guests++)
			harness_close(pair->harnesses[guests][side]);
		free(pair->gates[side].is_open);
	}
	free(pair);
}

struct harness *pair_warm(const struct pair *pair, enum side side)
{
	return pair->harnesses[GUESTS_WARM][side];
}

static const struct facts *facts_of(const struct pair *pair, enum side side)
{
	return harness_facts(pair_warm(pair, side));
}

/* Two boots of one image have the same code. */
static const struct facts *other_build(const struct pair *pair, enum side side)
{
	const struct planned_kernel *kernels = pair->plan->kernels;

	return strcmp(kernels[SIDE_OLD].hash, kernels[SIDE_NEW].hash) ? facts_of(pair, !side) :
									NULL;
}

int pair_run(struct pair *pair, enum guests guests, bool restores, const struct program *program,
	     const struct run_options *options, struct outcome *outcomes, struct trials *trials)
{
	const struct program *programs[NR_SIDES] = { &pair->relocated, program };

	program_copy(&pair->relocated, program);
	program_relocate(&pair->relocated, facts_of(pair, SIDE_NEW), facts_of(pair, SIDE_OLD));
	for (int side = 0; side < NR_SIDES; side++) {
		struct harness *harness;
		int error = pair_harness(pair, guests, side, &harness);

		if (!error && restores)
			harness_end_epoch(harness);
		error = error ?: harness_run(harness, programs[side], options, &outcomes[side]);
		if (error)
			return error;
		trials->runs[side][trials->count] = transcribe(
			&outcomes[side].evidence, harness_facts(harness), other_build(pair, side));
	}
	trials->count++;
	return 0;
}

void pair_mirror(const struct pair *pair, enum side side, const struct example *example,
		 struct example *mirrored)
{
	AUTO_FREE struct program *program = xzalloc(sizeof(*program));

	example_copy(mirrored, example);
	for (size_t i = 0; i < mirrored->epoch_count; i++) {
		epoch_entry_program(&mirrored->epoch[i], program);
		program_relocate(program, facts_of(pair, side), facts_of(pair, !side));
		free(mirrored->epoch[i].text);
		mirrored->epoch[i].text = program_text(program);
	}
}

enum known_standing pair_standing(struct pair *pair, enum side side, const char *defect)
{
	const struct known_list *known = harness_known(pair_warm(pair, side));
	const struct known_entry *entry = known_find(known, defect);

	if (!entry)
		return STANDING_NONE;
	pair->gates[side].is_open[entry - known->entries] = true;
	return known_standing(known, entry, facts_of(pair, side)->release);
}

bool pair_shows_defect(struct pair *pair, enum side side, const char *defect)
{
	const struct known_list *known = harness_known(pair_warm(pair, side));
	const struct known_entry *named = known_find(known, defect);

	for (size_t i = 0; named && i < known->count; i++) {
		const struct known_entry *entry = &known->entries[i];
		enum known_standing standing = strcmp(entry->defect.title, named->defect.title) ?
						       STANDING_NONE :
						       pair_standing(pair, side, entry->name);

		if (standing == STANDING_PRESENT || standing == STANDING_RELAPSED)
			return true;
	}
	return false;
}
