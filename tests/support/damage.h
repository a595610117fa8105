/* Makes a recording show what a faulty kernel would have. */
#ifndef PERFIDY_TESTS_DAMAGE_H
#define PERFIDY_TESTS_DAMAGE_H

#include "tests/support/recording.h"

enum place {
	RECORD,
	DROP,
	RESULT,
	KILL,
	DATA,
	BPF,
	SIGNALS,
	SIGNAL_NUMBERS,
	TRAP,
	PAGE
};

/* Adds @change to the bytes at @offset of something that a step observed. */
struct damage {
	const char *recording;
	int step;
	enum place place;
	int object, index;
	size_t offset;
	int64_t change;
	const char *title;
};

#define STATE(member) offsetof(struct bpf_state, member)

void add_at(void *place, size_t offset, int64_t change);
void damage_inflict(struct recording *recording, const struct damage *damage);

/* Prints, and counts, those that do not give their title in a recording that passes undamaged. */
unsigned int damages_missed(const struct damage *damages, size_t count);

/* Whether no known defect explains a violation with this title, less its features. */
bool has_new_title(const struct verdict *verdict, const char *title);

#endif
