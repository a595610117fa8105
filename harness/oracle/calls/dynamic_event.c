#include "harness/oracle/calls/dynamic_event.h"

#include <errno.h>
#include <string.h>

#include "harness/oracle/model/ftrace.h"
#include "harness/oracle/model/trace_event.h"

/* Versions differ in whether they pass an error on, or give EINVAL for all. */
static void refuse_if(struct call *call, bool condition, int error, const char *fault)
{
	fails_if(call, condition, error, fault);
	may_fail_if(call, condition, EINVAL);
}

/* The model has read the source from 6.12 on. */
static bool is_judged(const struct model *model, struct call *call)
{
	call->expected->is_promised = true;
	call->expected->unknown =
		cause_if(model->facts->version < KERNEL_VERSION(6, 12), CAUSE_KERNEL_VERSION);
	/* ftrace's and the filter's own errors stand for a failed allocation too. */
	unspecified_if(call, injects_failure(model, call->step), CAUSE_INJECTED_FAILURE);
	return !call->expected->unknown;
}

/* A tracepoint that is missing may come with a module, and ftrace cannot reach every function. */
void check_fprobe(const struct model *model, struct call *call, const struct source *source)
{
	const struct step *step = call->step;
	bool is_tprobe = step->probe_type == TYPE_TPROBE;
	struct fetch fetch;

	if (!is_judged(model, call))
		return;
	if (!is_good_name(step->text, strlen(step->text))) {
		unspecified_if(call, true, CAUSE_UNMODELLED_ARGUMENT);
		return;
	}
	refuse_if(call, !is_tprobe && !symbols_address(&model->facts->symbols, step->text), ENOENT,
		  "an fprobe on no function");
	unspecified_if(call, source->kind != SOURCE_KPROBE && !(is_tprobe && source->address),
		       CAUSE_UNMODELLED_SOURCE);
	/* Before 6.14 ftrace looks the name up, and knows a function by only one of its aliases. */
	may_fail_if(call,
		    model->facts->version < KERNEL_VERSION(6, 14) &&
			    !strcmp(step->text, "__x64_sys_getppid"),
		    EINVAL);
	source_fetch(source, &fetch);
	refuse_if(call, fetch.error, fetch.error, "a bad fetch argument");
	unspecified_if(call, (fetch.is_lost && !fetch.error) || fetch.may_be_refused,
		       CAUSE_UNMODELLED_ARGUMENT);
}

/* Follows parse_trace_event_arg(). Of the other forms, only a register is known to be wrong. */
static void check_argument(struct call *call, const struct source *under, const char *word)
{
	static const char *const types[] = { "",     ":u8",  ":u16", ":u32", ":u64",
					     ":s32", ":s64", ":x32", ":x64" };
	const char *value = strchr(word, '=') ? strchr(word, '=') + 1 : word,
		   *type = strchrnul(value, ':');
	bool is_plain = false;
	struct traced_field field;

	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		is_plain |= !strcmp(type, types[i]);
	refuse_if(call, *value == '%' || starts_with(value, "$missing"), EINVAL,
		  "a bad fetch argument");
	unspecified_if(call,
		       !is_plain ||
			       (value > word &&
				(value != word + 3 || *word != 'f' || !strchr("123", word[1]))) ||
			       !eprobe_field(under, word, &field),
		       CAUSE_UNMODELLED_ARGUMENT);
}

void check_eprobe(const struct model *model, struct call *call)
{
	const struct step *step = call->step;
	const struct source under = source_under_eprobe(step, model->facts);
	const char *filter = eprobe_filter(step);
	AUTO_FREE char *words = xstrdup(step->fetch);
	struct filter_result result;

	if (!is_judged(model, call))
		return;
	refuse_if(call, !strcmp(step->text, "syscalls.missing"), ENODEV, "an eprobe on no event");
	unspecified_if(call, !under.layout, CAUSE_UNMODELLED_SOURCE);
	if (strchr(words, '#') || strpbrk(step->text, " #")) {
		unspecified_if(call, true, CAUSE_UNMODELLED_ARGUMENT);
		return;
	}
	for (char *rest = words, *word; (word = strtok_r(NULL, " ", &rest));) {
		if (!strcmp(word, "if")) {
			unspecified_if(call, !filter, CAUSE_UNMODELLED_ARGUMENT);
			break;
		}
		check_argument(call, &under, word);
		/* Two arguments may not have one name. */
		may_fail_if(call, word[1] && word[2] == '=' && memmem(rest, strlen(rest), word, 3),
			    EINVAL);
	}
	if (!filter || !under.layout)
		return;
	result = source_filter(model, &under, filter, (struct filter_subject){ .cpu = NONE });
	fails_if(call, result.fault, EINVAL, result.fault);
	unspecified_if(call, result.unsure, result.unsure);
}
