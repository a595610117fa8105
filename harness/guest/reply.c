#include "harness/guest/reply.h"

#include <string.h>

#include "harness/guest/sys.h"

/* Each step's result and flood note must fit, however much the rings take. */
#define RESERVE (MAX_STEPS * (sizeof(struct wire_result) + 32 * sizeof(struct wire_note)))

static char *start, *end, *limit;
static volatile uint32_t *visible_size;
static struct wire_result *result;
static struct wire_note *note;

struct wire_reply *reply_start(void *buffer, size_t capacity, volatile uint32_t *size)
{
	start = buffer;
	end = start + sizeof(struct wire_reply);
	limit = start + capacity - RESERVE;
	visible_size = size;
	*visible_size = end - start;
	return memset(buffer, 0, sizeof(struct wire_reply));
}

void reply_result(const struct call *call)
{
	result = (struct wire_result *)end;
	*result = (struct wire_result){ 0, call->status, call->result, call->id };
	end += sizeof(*result);
	if (call->data_size)
		reply_note(NOTE_DATA, 0, call->data, call->data_size);
}

void reply_commit(void)
{
	result->size = end - (char *)result;
	result->end_ns = now_ns();
	*visible_size = end - start;
}

void *reply_reserve(enum wire_note_kind kind, int object, size_t size)
{
	bool fits = end + size < limit;

	note = (struct wire_note *)end;
	*note = (struct wire_note){ fits ? kind : NOTE_FLOOD, object };
	reply_shrink(fits ? size : 0);
	if (!fits)
		return NULL;
	/* What an earlier program left in the padding must not reach the digest. */
	if (size % 8)
		memset(end - 8, 0, 8);
	return note + 1;
}

void reply_shrink(size_t size)
{
	note->size = (size + 7) & ~7;
	end = (char *)(note + 1) + note->size;
}

void reply_note(enum wire_note_kind kind, int object, const void *data, size_t size)
{
	void *room = reply_reserve(kind, object, size);

	if (room && size)
		memcpy(room, data, size);
}
