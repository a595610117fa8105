#include "triage/repro/endings.h"

#include <stdio.h>
#include <string.h>

#include "harness/program/wire.h"

static const char *const words[] = {
	[ENDING_UNKNOWN] = "unknown", [ENDING_SUCCEEDED] = "ok",  [ENDING_FAILED] = "failed",
	[ENDING_SKIPPED] = "skipped", [ENDING_KILLED] = "killed",
};

static enum ending ending_in(const struct wire_result *result)
{
	switch (result->status) {
	case STEP_DONE:
		return result->result < 0 ? ENDING_FAILED : ENDING_SUCCEEDED;
	case STEP_SKIPPED:
		return ENDING_SKIPPED;
	case STEP_KILLED:
		return ENDING_KILLED;
	default:
		return ENDING_UNKNOWN;
	}
}

char *endings_text(const void *reply, size_t size)
{
	size_t at = sizeof(struct wire_reply), length;
	struct wire_result result;
	char *text;
	FILE *out = open_memstream(&text, &length);

	for (int i = 0; i < MAX_STEPS && at + sizeof(result) <= size; i++) {
		memcpy(&result, (const char *)reply + at, sizeof(result));
		if (result.size < sizeof(result))
			break;
		fprintf(out, "%s%s", i ? " " : "", words[ending_in(&result)]);
		at += result.size;
	}
	fclose(out);
	return text;
}

void endings_parse(const char *text, enum ending endings[MAX_STEPS])
{
	AUTO_FREE char *copy = xstrdup(text);
	char *rest = copy;

	for (int i = 0; i < MAX_STEPS; i++) {
		const char *word = strsep(&rest, " ");

		endings[i] = ENDING_UNKNOWN;
		for (size_t n = 0; word && n < ARRAY_SIZE(words); n++) {
			if (!strcmp(word, words[n]))
				endings[i] = n;
		}
	}
}
