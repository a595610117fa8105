#include "triage/repro/prose.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "harness/program/attr.h"
#include "harness/program/target.h"
#include "triage/repro/bounds.h"
#include "triage/repro/meanings.h"

#define MOST_STEPS 12
#define MAX_ERRNO 4095

/* "%s" is the step's event. An ioctl that is not here goes by its name. */
static const char *const phrases[OP_COUNT] = {
	[OP_CLOSE] = "close %s",
	[OP_DUP] = "dup() %s",
	[OP_READ] = "read %s",
	[OP_ENABLE] = "enable %s",
	[OP_DISABLE] = "disable %s",
	[OP_RESET] = "reset %s",
	[OP_SET_BPF] = "attach the program to %s",
	[OP_IOCTL] = "make an ioctl() on %s",
	[OP_GETFD] = "get the descriptor flags of %s",
	[OP_POLL] = "poll() %s",
	[OP_EPOLL] = "change the epoll watch on %s",
	[OP_EPOLL_WAIT] = "call epoll_wait()",
	[OP_FASYNC] = "change O_ASYNC on %s",
	[OP_SETSIG] = "call F_SETSIG on %s",
	[OP_SETOWN] = "call F_SETOWN_EX on %s",
	[OP_SIGWAIT] = "take the pending signals",
	[OP_MMAP] = "mmap() %s",
	[OP_MMAP_AUX] = "map the AUX area of %s",
	[OP_MUNMAP] = "unmap the ring of %s",
	[OP_MREMAP] = "mremap() the ring of %s",
	[OP_RDPMC] = "read %s with rdpmc",
	[OP_FORK_RING] = "fork with the ring of %s mapped",
	[OP_DRAIN] = "consume the records of %s",
	[OP_CONTROL] = "write to the control page of %s",
	[OP_UNLOAD] = "close the program",
	[OP_LINK] = "link the program to %s",
	[OP_LINK_MULTI] = "attach the program by a multi-probe link",
	[OP_LINK_RAW] = "attach the program to a raw tracepoint",
	[OP_UNLINK] = "close the link",
	[OP_LINK_INFO] = "get the link's bpf_link_info",
	[OP_ARRAY_PUT] = "put %s in a BPF perf event array",
	[OP_TRACE] = "switch the probe's tracing in tracefs",
	[OP_TRACED] = "read the trace",
	[OP_TRACE_FILTER] = "set the probe's filter in tracefs",
	[OP_UNDEFINE] = "remove the probe",
	[OP_COMMAND] = "write probe commands to tracefs",
	[OP_SHOW] = "read a list of probes",
	[OP_INSPECT] = "look at the probed code",
	[OP_MAP] = "map the probed file",
	[OP_UNMAP] = "unmap the probed file",
	[OP_MPROTECT] = "mprotect() the probed code",
	[OP_MADVISE] = "madvise() the probed code",
	[OP_REMAP] = "mremap() the probed code",
	[OP_REGION] = "map a page",
	[OP_EXEC] = "exec",
	[OP_EXIT] = "exit",
	[OP_COMM] = "change its name",
	[OP_CGROUP] = "move to a cgroup",
	[OP_UNSHARE] = "unshare a namespace",
	[OP_SECCOMP] = "install a seccomp filter",
	[OP_SETUID] = "give up root",
	[OP_SLEEP] = "sleep",
	[OP_BLOCK] = "block in ppoll()",
	[OP_WAKE] = "return from ppoll()",
	[OP_CROWD] = "change the number of tasks that block in ppoll()",
	[OP_DEBUGREG] = "set a debug register through ptrace",
	[OP_TRAP] = "execute an int3",
	[OP_MKCGROUP] = "make and remove a cgroup",
	[OP_REARM] = "disarm and arm all kprobes",
	[OP_MUX_INTERVAL] = "set perf_event_mux_interval_ms",
};

static const char *const hit_phrases[TARGET_COUNT] = {
	[TARGET_WATCHED] = "call the watched function",
	[TARGET_STORE0] = "write to the watched variable",
	[TARGET_STORE1] = "write to another variable",
	[TARGET_LOAD0] = "read the watched variable",
	[TARGET_KSTORE0] = "let getcpu() write to the watched variable",
	[TARGET_GETPRIORITY] = "call getpriority()",
	[TARGET_GETPPID] = "call getppid()",
	[TARGET_FAULT] = "cause a page fault",
	[TARGET_SPIN] = "spin",
};

static const char *listed(struct writer *writer, const char *list, const char *item)
{
	return list ? writer_format(writer, "%s, %s", list, item) : item;
}

/* The event's kind stands for the fields that choose its source. */
static const char *attr_words(struct writer *writer, const struct step *step)
{
	const char *list = NULL;

	for (const struct field *field = attr_fields; field->name; field++) {
		uint64_t value = field_get(field, step);

		if (!field_is_set(field, step) || starts_with(field->name, "bp_") ||
		    starts_with(field->name, "config") || !strcmp(field->name, "type"))
			continue;
		if (field->kind == FIELD_FLAGS && field->names != register_names) {
			for (const struct name *name = field->names; name->name; name++)
				list = value & name->value ? listed(writer, list, name->name) :
							     list;
		} else if (field->kind == FIELD_NUMBER) {
			list = listed(writer, list,
				      writer_format(writer, value >> 24 ? "%s=%#lx" : "%s=%lu",
						    field->name, value));
		} else {
			list = listed(writer, list, field->name);
		}
	}
	return list ? writer_format(writer, " (%s)", list) : "";
}

static const char *open_phrase(struct writer *writer, const struct step *step)
{
	const char *kind = event_kind(writer, step), *scope;

	if (step->task >= PID_CGROUP)
		scope = step->task == PID_CGROUP ? "the root cgroup" : "a cgroup";
	else if (step->task < MAX_ACTORS)
		scope = task_noun(writer, step->task);
	else
		scope = step->task == PID_ALL  ? "all tasks" :
			step->task == PID_SELF ? "itself" :
						 "no task";
	return writer_format(writer, "open a%s %s event%s%s for %s%s%s%s",
			     strchr("aei", *kind) ? "n" : "", kind,
			     *step->text && *step->text != '/' ? " on " : "",
			     *step->text != '/' ? step->text : "", scope,
			     step->cpu >= 0 ? writer_format(writer, " on CPU %d", step->cpu) : "",
			     step->other >= 0 ? writer_format(writer, " in the group of %s",
							      event_noun(writer, step->other)) :
						"",
			     attr_words(writer, step));
}

static const char *phrase_of(struct writer *writer, const struct step *step)
{
	const char *event = event_noun(writer, step->event);

	switch (step->op) {
	case OP_OPEN:
		return open_phrase(writer, step);
	case OP_HIT:
		return writer_format(writer, "%s%s",
				     hit_phrases[step->target] ?: "call the probed function",
				     step->calls > 1 && step->target != TARGET_SPIN ?
					     writer_format(writer, " %d times", step->calls) :
					     "");
	case OP_FORK:
		return step->fork_kind == FORK_THREAD ? "start a thread" :
		       step->fork_kind == FORK_VFORK  ? "vfork" :
							"fork";
	case OP_PERIOD:
		return writer_format(writer, "set the period of %s to %lu", event, step->period);
	case OP_SET_FILTER:
		return writer_format(writer, "give %s the filter \"%s\"", event, step->text);
	case OP_PAUSE_OUTPUT:
		return writer_format(writer, "%s the output of %s",
				     step->pause ? "pause" : "resume", event);
	case OP_PRCTL:
		return writer_format(writer, "call %s",
				     name_of(step_field(step, "option")->names, step->prctl));
	case OP_BPF:
		return writer_format(writer, "load a %s program%s",
				     name_of(step_field(step, "type")->names, step->prog_type),
				     step->verdict == VERDICT_DROP ? " that returns 0" : "");
	case OP_DEFINE:
		return writer_format(writer, "define a tracefs %s",
				     name_of(step_field(step, "kind")->names, step->probe_type));
	case OP_MIGRATE:
		return writer_format(writer, "move to CPU %d", step->cpu);
	case OP_SYSCTL:
		return writer_format(writer, "set %s to %d",
				     name_of(step_field(step, "name")->names, step->sysctl),
				     step->sysctl_value);
	case OP_HOTPLUG:
		return writer_format(writer, "take CPU 1 %s", step->online ? "online" : "offline");
	default:
		if (phrases[step->op])
			return writer_format(writer, phrases[step->op], event);
		return writer_format(
			writer, "call %s on %s",
			op_ioctl(step->op) ? op_ioctl(step->op)->name : ops[step->op].name, event);
	}
}

static const char *tell_steps(struct writer *writer)
{
	const char *text = NULL, *last = NULL;
	const struct step *before = NULL;
	bool meanwhile = false;
	int count = 0;

	for (unsigned int i = 0; i < writer->step_count; i++) {
		const struct step *step = &writer->failure->program->steps[i];

		if (writer->endings[i] == ENDING_SKIPPED)
			continue;
		text = last ? writer_format(writer, "%s%s; ", text ?: "", last) : text;
		meanwhile = before && step->race && step->race == before->race;
		last = writer_format(
			writer, "%s%s%s%s%s%s", meanwhile ? "meanwhile " : "",
			step->actor == EXECUTOR ?
				"" :
				writer_format(writer, "let %s ", task_noun(writer, step->actor)),
			phrase_of(writer, step), step->fail ? " with a failing allocation" : "",
			*step->switch_point ? writer_format(writer, ", with its CPU held up at %s",
							    step->switch_point) :
					      "",
			writer->endings[i] == ENDING_FAILED && i + 1 < writer->step_count ?
				", which fails" :
				"");
		before = step;
		count++;
	}
	return count && count <= MOST_STEPS ?
		       writer_format(writer, "%s%s%s", text ?: "",
				     text && !meanwhile ? "then " : "", last) :
		       NULL;
}

/* The kernel's name for a number, if the measure gives it one. */
static const char *by_name(struct writer *writer, const char *text)
{
	static const struct name contexts[] = { { "PERF_CONTEXT_KERNEL", -128 },
						{ "PERF_CONTEXT_USER", -512 },
						{} };
	static const struct name polls[] = { { "POLLIN", POLLIN }, { "POLLHUP", POLLHUP }, {} };
	const struct measure *seen = &claim_of(writer)->seen;
	const struct step *step = step_of(writer, seen);
	char *end;
	int64_t value = strtoull(text, &end, 0);

	if (end == text || *end)
		return text;
	if (seen->kind == MEASURE_RESULT && value < 0 && value >= -MAX_ERRNO)
		return strerrorname_np(-value) ?: text;
	if (seen->kind == MEASURE_RESULT && step->op == OP_POLL)
		return name_of(polls, value) ?: text;
	if (seen->kind == MEASURE_RESULT && step->op == OP_FORK && !value)
		return "success";
	if (seen->kind == MEASURE_SIGNAL && value > 0 && value < 32)
		return writer_format(writer, "SIG%s", sigabbrev_np(value));
	if (strstr(measure_meaning(writer, seen), "time_") || own_bound_of(writer) == BOUND_AGE)
		return writer_format(writer, "%ld ns", value);
	return name_of(contexts, value) ?: text;
}

void prose_write(const struct repro_case *failure, struct prose *prose)
{
	const struct violation *violation = failure->violation;
	bool has_claim = violation->claim.seen.kind != MEASURE_NONE;
	struct writer writer;

	writer_init(&writer, failure);
	*prose = (struct prose){
		.steps = xstrdup(tell_steps(&writer)),
		.quantity = xstrdup(has_claim ? measure_meaning(&writer, &violation->claim.seen) :
						NULL),
		.expected = xstrdup(by_name(&writer, violation->expected)),
		.seen = xstrdup(by_name(&writer, violation->seen)),
	};
	writer_free(&writer);
}

void prose_free(struct prose *prose)
{
	free(prose->steps);
	free(prose->quantity);
	free(prose->expected);
	free(prose->seen);
}
