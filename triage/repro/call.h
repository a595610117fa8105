/* One step as C. */
#ifndef PERFIDY_TRIAGE_REPRO_CALL_H
#define PERFIDY_TRIAGE_REPRO_CALL_H

#include "triage/repro/writer.h"

enum yield {
	YIELDS_STATUS, /* a result, or -1 and errno */
	YIELDS_DESCRIPTOR,
	YIELDS_MAPPING, /* an address, or MAP_FAILED and errno */
	YIELDS_VALUE, /* it cannot fail */
	YIELDS_NOTHING,
};

struct call {
	const char *expression;
	enum yield yields;
	const char *variable; /* that takes the descriptor, or NULL */
	const char *afterwards; /* a statement for the executor if the call succeeded, or NULL */
};

typedef struct call speller(struct writer *writer, const struct step *step);

static inline struct call into(const char *variable, const char *expression)
{
	return (struct call){ expression, YIELDS_DESCRIPTOR, variable };
}

#define CALL(yield, ...) ((struct call){ writer_format(writer, __VA_ARGS__), yield })
#define STATUS(...) CALL(YIELDS_STATUS, __VA_ARGS__)

#endif
