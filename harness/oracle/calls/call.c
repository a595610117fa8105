#include "harness/oracle/calls/call.h"

void fails_if(struct call *call, bool condition, int error, const char *fault)
{
	struct errno_set *expected = call->expected;

	if (!condition)
		return;
	expected->fault = expected->fault ?: fault;
	if (expected->count < ARRAY_SIZE(expected->errors))
		expected->errors[expected->count++] = error;
	else
		unspecified_if(call, true, CAUSE_UNMODELLED_ARGUMENT);
}

void fails_unless(struct call *call, enum maybe is_there, int error, const char *fault)
{
	fails_if(call, is_there == NO, error, fault);
	may_fail_if(call, is_there == MAYBE, error);
}

void may_fail_if(struct call *call, bool condition, int error)
{
	call->expected->tolerated[error / 64] |= condition ? BIT(error % 64) : 0;
}

void unspecified_if(struct call *call, bool condition, enum cause cause)
{
	call->expected->unspecified = call->expected->unspecified ?: cause_if(condition, cause);
}

void depends_on(struct call *call, const struct event *event, enum quantity quantity)
{
	call->expected->unknown = call->expected->unknown ?: event->unknown[quantity];
}

bool caller_is_unprivileged(const struct model *model, const struct call *call)
{
	return call->step->actor != EXECUTOR &&
	       set_has(model->state.unprivileged, call->step->actor);
}
