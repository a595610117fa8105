#include "tests/support/damage.h"

#include <stdio.h>
#include <string.h>

void add_at(void *place, size_t offset, int64_t change)
{
	size_t size = 8 - offset % 8;
	uint64_t value = 0;

	memcpy(&value, (char *)place + offset, size);
	value += change;
	memcpy((char *)place + offset, &value, size);
}

void damage_inflict(struct recording *recording, const struct damage *damage)
{
	static const enum wire_note_kind notes[] = {
		[DATA] = NOTE_DATA,	[BPF] = NOTE_BPF,
		[SIGNALS] = NOTE_SIGIO, [SIGNAL_NUMBERS] = NOTE_SIGNALS,
		[TRAP] = NOTE_TRAP,	[PAGE] = NOTE_PAGE
	};
	struct wire_result *result = recording_result(recording, damage->step);

	if (damage->place == RECORD)
		add_at(recording_record(recording, damage->step, damage->object, damage->index),
		       damage->offset, damage->change);
	else if (damage->place == DROP)
		recording_drop_record(recording, damage->step, damage->object, damage->index);
	else if (damage->place == RESULT)
		result->result += damage->change;
	else if (damage->place == KILL)
		*result = (struct wire_result){ result->size, STEP_KILLED, damage->change };
	else
		add_at(recording_note(recording, damage->step, notes[damage->place],
				      damage->object),
		       damage->offset, damage->change);
}

bool has_new_title(const struct verdict *verdict, const char *title)
{
	for (unsigned int i = 0; i < verdict->count; i++) {
		AUTO_FREE char *own = violation_title(&verdict->violations[i], "");

		if (!verdict->violations[i].known && !strcmp(own, title))
			return true;
	}
	return false;
}

unsigned int damages_missed(const struct damage *damages, size_t count)
{
	unsigned int missed = 0;

	for (const struct damage *damage = damages; damage < damages + count; damage++) {
		struct recording *recording = recording_load(damage->recording);
		const struct violation *found = verdict_first_new(recording_judge(recording, NULL));
		bool passes = !found;

		if (passes) {
			damage_inflict(recording, damage);
			found = verdict_first_new(recording_judge(recording, NULL));
		}
		if (passes && has_new_title(&recording->verdict, damage->title))
			continue;
		fprintf(stderr, "%s, step %d, offset %zu: expected \"%s\", got \"%s\"%s\n",
			damage->recording, damage->step, damage->offset, damage->title,
			found ? found->check : "nothing", passes ? "" : " with no damage");
		missed++;
	}
	return missed;
}
