#include "fuzz/campaign/forecast.h"

#include <math.h>

#include "fuzz/generator/traits.h"

#define TRAIT_SLOTS (1 << 16)
#define PAIR_BITS 21

/* In guest instructions. Host time grows more slowly than they do: loops are cheap to emulate. */
#define FIXED_COST 2e5
#define FRESH_GUEST_COST 2e8
#define COST_WEIGHT 0.9

#define LEARNING_RATE 0.9
#define RARITY_MEMORY 50 /* runs */

/* A sum of one weight for each trait estimates the logarithm of each of these. */
enum estimate {
	COST,
	RARITY, /* against that of the latest runs */
	NR_ESTIMATES
};

struct forecast {
	struct {
		float weights[NR_ESTIMATES];
		uint32_t runs;
	} traits[TRAIT_SLOTS];
	double usual_rarity;
	uint16_t pair_runs[1 << PAIR_BITS], feature_runs[COVERAGE_LIMIT];
	float novelties[UINT16_MAX + 1]; /* of what has run that often */
};

/* The traits of all subjects, each once, and slot 0 for the program itself. */
struct slots {
	unsigned int count;
	uint16_t list[MAX_SUBJECTS * MAX_TRAITS + 1];
};

struct forecast *forecast_new(void)
{
	struct forecast *forecast = xzalloc(sizeof(*forecast));

	for (size_t runs = 0; runs < ARRAY_SIZE(forecast->novelties); runs++)
		forecast->novelties[runs] = 1 / sqrtf(sqrtf(1.0F + (float)runs));
	return forecast;
}

static size_t pair_slot(uint32_t a, uint32_t b)
{
	return ((uint64_t)(a + b) * 0x9e3779b97f4a7c15 + (uint64_t)(a ^ b) * 0xc2b2ae3d27d4eb4f) >>
	       (64 - PAIR_BITS);
}

static void find_slots(const struct program_traits *traits, struct slots *slots)
{
	uint64_t taken[TRAIT_SLOTS / 64] = { 1 };

	slots->list[0] = 0;
	slots->count = 1;
	for_each_subject(subject, traits) {
		for (unsigned int i = 0; i < subject->count; i++) {
			uint16_t slot = subject->traits[i] % TRAIT_SLOTS;

			if (!(taken[slot / 64] & BIT(slot % 64)))
				slots->list[slots->count++] = slot;
			taken[slot / 64] |= BIT(slot % 64);
		}
	}
}

static double estimate(const struct forecast *forecast, const struct slots *slots,
		       enum estimate what)
{
	double sum = 0;

	for (unsigned int i = 0; i < slots->count; i++)
		sum += forecast->traits[slots->list[i]].weights[what];
	return sum;
}

static double novelty_of(const struct forecast *forecast, const struct trait_set *subject)
{
	float sum = 0;

	for (unsigned int i = 0; i < subject->count; i++) {
		for (unsigned int j = 0; j < i; j++)
			sum += forecast->novelties[forecast->pair_runs[pair_slot(
				subject->traits[i], subject->traits[j])]];
	}
	return sum / sqrt(subject->count);
}

double forecast_worth(const struct forecast *forecast, const struct program *program)
{
	struct program_traits traits;
	struct slots slots;
	double pair_novelty = 1, trait_novelty = 0.1;

	traits_find(program, &traits);
	find_slots(&traits, &slots);
	for_each_subject(subject, &traits)
		pair_novelty += novelty_of(forecast, subject);
	for (unsigned int i = 1; i < slots.count; i++)
		trait_novelty += 1 / sqrt(1.0 + forecast->traits[slots.list[i]].runs);
	return log(pair_novelty * trait_novelty) + estimate(forecast, &slots, RARITY) -
	       COST_WEIGHT * estimate(forecast, &slots, COST);
}

int forecast_best_event(const struct forecast *forecast, const struct program *program)
{
	struct program_traits traits;
	double best = -INFINITY;
	int event = NONE;

	traits_find(program, &traits);
	for_each_subject(subject, &traits) {
		double rarity = 0;

		for (unsigned int i = 0; i < subject->count; i++)
			rarity +=
				forecast->traits[subject->traits[i] % TRAIT_SLOTS].weights[RARITY];
		if (rarity > best) {
			best = rarity;
			event = subject->event;
		}
	}
	return event;
}

static void count_run(uint16_t *runs)
{
	*runs += *runs < UINT16_MAX;
}

static double take_rarity(struct forecast *forecast, const struct coverage *coverage)
{
	double sum = 1, rarity;

	for (size_t i = 0; i < coverage->count; i++) {
		uint16_t *runs = &forecast->feature_runs[coverage->features[i]];

		sum += forecast->novelties[*runs];
		count_run(runs);
	}
	rarity = log(sum);
	forecast->usual_rarity = forecast->usual_rarity ?: rarity;
	forecast->usual_rarity += (rarity - forecast->usual_rarity) / RARITY_MEMORY;
	return rarity - forecast->usual_rarity;
}

/* The traits that have run least get most of the blame for the error. */
static void correct(struct forecast *forecast, const struct slots *slots, enum estimate what,
		    double seen)
{
	double error = seen - estimate(forecast, slots, what), shares = 0;

	for (unsigned int i = 0; i < slots->count; i++)
		shares += 1 / sqrt(forecast->traits[slots->list[i]].runs);
	for (unsigned int i = 0; i < slots->count; i++)
		forecast->traits[slots->list[i]].weights[what] +=
			(float)(LEARNING_RATE * error /
				sqrt(forecast->traits[slots->list[i]].runs) / shares);
}

void forecast_learn(struct forecast *forecast, const struct program *program,
		    const struct coverage *coverage, bool ends_epoch)
{
	struct program_traits traits;
	struct slots slots;

	traits_find(program, &traits);
	find_slots(&traits, &slots);
	for_each_subject(subject, &traits) {
		for (unsigned int i = 0; i < subject->count; i++) {
			for (unsigned int j = 0; j < i; j++)
				count_run(&forecast->pair_runs[pair_slot(subject->traits[i],
									 subject->traits[j])]);
		}
	}
	for (unsigned int i = 0; i < slots.count; i++)
		forecast->traits[slots.list[i]].runs++;
	correct(forecast, &slots, RARITY, take_rarity(forecast, coverage));
	correct(forecast, &slots, COST,
		log(1 + ((double)coverage->cost + ends_epoch * FRESH_GUEST_COST) / FIXED_COST));
}
