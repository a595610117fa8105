#include "harness/oracle/reply/observations.h"

#include <string.h>

static bool take_note(struct observed_step *step, const struct wire_note *note)
{
	const void *body = note + 1;
	unsigned int object = note->object;

	switch (note->kind) {
	case NOTE_DATA:
		step->data = body;
		step->data_size = note->size;
		return true;
	case NOTE_RING:
		if (object >= MAX_EVENTS || note->size < sizeof(struct wire_ring))
			return false;
		step->rings[object] =
			(struct ring_look){ body, (const uint8_t *)body + sizeof(struct wire_ring),
					    note->size - sizeof(struct wire_ring) };
		return true;
	case NOTE_PAGE:
		if (object >= MAX_EVENTS || note->size != sizeof(struct wire_page))
			return false;
		step->pages[object] = body;
		return true;
	case NOTE_BPF:
		if (object >= MAX_PROGS || note->size != sizeof(struct bpf_state))
			return false;
		step->bpf[object] = body;
		return true;
	case NOTE_SIGIO:
		if (object >= MAX_EVENTS || note->size != sizeof(struct wire_sigio))
			return false;
		memcpy(&step->sigio[object], body, note->size);
		return true;
	case NOTE_SIGNALS:
		if (object >= MAX_EVENTS || note->size != sizeof(struct wire_signals))
			return false;
		memcpy(&step->signals[object], body, note->size);
		return true;
	case NOTE_TRAP:
		if (object >= MAX_ACTORS || note->size != sizeof(struct wire_trap))
			return false;
		memcpy(&step->traps[object], body, note->size);
		return true;
	case NOTE_USAGE:
		step->usage = body;
		return note->size == sizeof(*step->usage);
	case NOTE_SAMPLE_RATE:
		if (note->size != sizeof(step->sample_rate))
			return false;
		step->sample_rate = MIN(*(const uint64_t *)body, INT32_MAX / 2);
		return true;
	case NOTE_FLOOD:
		step->flooded = true;
		return true;
	default:
		return false;
	}
}

static bool take_step(struct observed_step *step, const struct wire_result *result)
{
	const char *at = (const char *)(result + 1), *end = (const char *)result + result->size;

	*step = (struct observed_step){ result->status, result->result, result->id,
					result->end_ns };
	while (at < end) {
		const struct wire_note *note = (const void *)at;

		at += sizeof(*note);
		if (note->size % 8 || note->size > (size_t)(end - at) || !take_note(step, note))
			return false;
		at += note->size;
	}
	return result->status <= STEP_KILLED && result->result > INT64_MIN;
}

void observations_parse(struct observations *observations, const void *reply, size_t size,
			unsigned int step_limit)
{
	size_t offset = sizeof(struct wire_reply);

	observations->count = 0;
	observations->header = (struct wire_reply){ 0 };
	if (size < offset)
		return;
	memcpy(&observations->header, reply, offset);
	while (observations->count < step_limit && size - offset >= sizeof(struct wire_result)) {
		const struct wire_result *result = (const void *)((const char *)reply + offset);

		if (result->size % 8 || result->size < sizeof(*result) ||
		    result->size > size - offset ||
		    !take_step(&observations->steps[observations->count], result))
			return;
		observations->count++;
		offset += result->size;
	}
}
