/*
 * Finds programs that reach each mutant of a "mutants" kernel, with none switched on:
 *
 *	build/bench-survey KERNEL FOLDER COUNT SEED
 *
 * Of COUNT programs, FOLDER/N gets some that reach mutant N with no new finding: the shipped seeds
 * that do, and a random sample of the others.
 */
#include <stdlib.h>
#include <string.h>

#include "fuzz/campaign/seeds.h"
#include "fuzz/generator/generator.h"
#include "harness/base/file.h"
#include "harness/harness.h"

#define SWITCH_PREFIX "perfidy_mutant_"
#define SAMPLE_SIZE 130
#define COSTLY_NS 100000000

struct mutant {
	const char *number;
	size_t reached; /* by so many programs */
	size_t seeds; /* the first so many of those, which stay in the sample */
	size_t sample[SAMPLE_SIZE]; /* places in the survey's list */
};

struct survey {
	struct harness *unmarked, *harness;
	struct generator *generator;
	struct seeds parents, clean;
	struct mutant *mutants;
	uint64_t *marks;
	size_t count;
	struct rng rng;
};

static int survey_open(struct survey *survey, const char *kernel)
{
	struct vm_options options = { .kernel = kernel };
	const struct symbols *symbols;
	int error = seeds_load(&survey->parents, "corpus/seeds");

	error = error ?: harness_open(&options, &survey->unmarked);
	if (error)
		return error;
	symbols = &harness_facts(survey->unmarked)->symbols;
	for (const struct symbol *at = symbols->list; at < symbols->list + symbols->count; at++) {
		if (!starts_with(at->name, SWITCH_PREFIX))
			continue;
		*ARRAY_APPEND(survey->marks, options.mark_count) = at->address;
		ARRAY_APPEND(survey->mutants, survey->count)->number =
			at->name + strlen(SWITCH_PREFIX);
	}
	options.marks = survey->marks;
	error = harness_open(&options, &survey->harness);
	return error ?: generator_open(harness_facts(survey->harness), NULL, &survey->generator);
}

/* The seeds, and then fresh programs and mutations of the parents in equal parts. */
static void next_program(struct survey *survey, size_t nth, size_t seeds, struct program *program)
{
	struct rng *rng = &survey->rng;
	size_t parent = nth < seeds ? nth : rng_below(rng, survey->parents.count);

	epoch_entry_program(&(struct epoch_entry){ survey->parents.texts[parent] }, program);
	if (nth >= seeds)
		(rng_below(rng, 2) ? generate_program : mutate_program)(survey->generator, rng,
									program);
}

/* A program that reaches a rare mutant becomes a parent. */
static void note_reach(struct survey *survey, const struct program *program, const bool *marks_run,
		       bool is_seed)
{
	bool is_rare = false;

	for (size_t i = 0; i < survey->count; i++) {
		struct mutant *mutant = &survey->mutants[i];
		size_t place;

		if (!marks_run[i])
			continue;
		place = mutant->reached++;
		is_rare |= place < 3;
		mutant->seeds += is_seed;
		if (place >= SAMPLE_SIZE)
			place = mutant->seeds +
				rng_below(&survey->rng, mutant->reached - mutant->seeds);
		if (place < SAMPLE_SIZE)
			mutant->sample[place] = survey->clean.count;
	}
	*ARRAY_APPEND(survey->clean.texts, survey->clean.count) = program_text(program);
	if (is_rare)
		*ARRAY_APPEND(survey->parents.texts, survey->parents.count) = program_text(program);
}

static int save_sample(const struct survey *survey, const struct mutant *mutant, const char *top)
{
	AUTO_FREE char *folder = xasprintf("%s/%s", top, mutant->number);
	int error = mutant->reached ? folder_make(folder) : 0;

	for (size_t i = 0; !error && i < MIN(mutant->reached, SAMPLE_SIZE); i++) {
		AUTO_FREE char *path = xasprintf("%s/%03zu" PROGRAM_SUFFIX, folder, i);
		const char *text = survey->clean.texts[mutant->sample[i]];

		error = file_write(path, text, strlen(text));
	}
	return error;
}

int main(int argc, char **argv)
{
	static struct program program;
	static struct outcome outcome;
	static struct survey survey;
	size_t count, seeds;
	int error;

	if (argc != 5) {
		fputs("usage: bench-survey KERNEL FOLDER COUNT SEED\n", stderr);
		return EXIT_FAILURE;
	}
	count = strtoul(argv[3], NULL, 0);
	survey.rng.state = strtoull(argv[4], NULL, 0);
	error = survey_open(&survey, argv[1]);
	seeds = survey.parents.count;
	for (size_t i = 0; !error && i < count; i++) {
		next_program(&survey, i, seeds, &program);
		error = harness_run(survey.harness, &program, NULL, &outcome);
		if (!error && !verdict_first_new(&outcome.verdict) && !outcome.ends_epoch &&
		    outcome.busy_ns < COSTLY_NS)
			note_reach(&survey, &program, outcome.marks_run, i < seeds);
	}
	for (size_t i = 0; !error && i < survey.count; i++)
		error = save_sample(&survey, &survey.mutants[i], argv[2]);
	harness_close(survey.harness);
	harness_close(survey.unmarked);
	return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
