#include "triage/repro/plain.h"

#include <string.h>

#include "harness/differ/divergence.h"
#include "triage/repro/bounds.h"
#include "triage/repro/bpf.h"
#include "triage/repro/calls.h"
#include "triage/repro/claim.h"
#include "triage/repro/fit.h"
#include "triage/repro/measure.h"
#include "triage/repro/names.h"
#include "triage/repro/selftest.h"
#include "triage/repro/targets.h"
#include "triage/repro/tasks.h"

static const char *name_of_call(const struct step *step)
{
	if (op_ioctl(step->op))
		return op_ioctl(step->op)->name;
	return step->op == OP_OPEN ? "perf_event_open" : ops[step->op].name;
}

/* These fail where a feature is missing. */
static bool may_be_missing(const struct step *step)
{
	return ops[step->op].feature || ops[step->op].makes == OBJECT_EVENT ||
	       ops[step->op].makes == OBJECT_LINK || step->op == OP_DEFINE ||
	       step->op == OP_MIGRATE || step->op == OP_SYSCTL || step->op == OP_SHOW;
}

static void write_measured_call(struct writer *writer, const struct call *call, const char *measure,
				const char *failed)
{
	if (call->variable) {
		write_statement(writer, "%s = %s ? -errno : 0", measure, failed);
		return;
	}
	write_statement(writer, "%s = %s", measure, call->expression);
	if (call->yields == YIELDS_STATUS)
		write_statement(writer, "if (%s < 0)\n\t%s = -errno", measure, measure);
}

/* The call, with its result measured or held to what it was. */
static void write_call(struct writer *writer, const struct step *step, const struct call *call)
{
	const char *measure = result_variable(writer, step_index(writer, step));
	const char *result = call->variable ?: call->expression, *name = name_of_call(step);
	bool maps = call->yields == YIELDS_MAPPING;
	const char *failed = writer_format(writer, maps ? "%s == MAP_FAILED" : "%s < 0", result);

	if (call->variable)
		write_statement(writer, "%s = %s", call->variable, call->expression);
	if (step->op == OP_FORK)
		write_statement(writer, "if (!%s)\n\t_exit(0)", call->variable);
	writer->is_unfit |= measure && call->yields == YIELDS_NOTHING;
	if (measure)
		write_measured_call(writer, call, measure, failed);
	else if (call->yields >= YIELDS_VALUE)
		write_statement(writer, "%s", call->expression);
	else if (ending_of(writer, step) == ENDING_FAILED)
		write_statement(writer,
				"if (%s %s)\n\terrx(UNTESTED, \"cannot test: %s must fail\")",
				result, maps ? "!= MAP_FAILED" : ">= 0", name);
	else if (ending_of(writer, step) != ENDING_SUCCEEDED)
		write_statement(writer, "if (%s)\n\twarn(\"%s\")", failed, name);
	else if (maps && writer->can_assert)
		write_statement(writer, "ASSERT_NE(MAP_FAILED, %s)", result);
	else
		write_statement(writer, "%s",
				maps || may_be_missing(step) ?
					c_skip_if(writer, failed, name) :
					c_must_succeed(writer, result, name));
	if (call->afterwards)
		write_statement(writer, "%s", call->afterwards);
	if (measure)
		tasks_report(writer, measure);
}

/* A child whose fork is measured, or must fail, has nothing to do. */
static void write_task_step(struct writer *writer, const struct step *step)
{
	bool is_measured = result_variable(writer, step_index(writer, step));

	if (!is_measured && ending_of(writer, step) != ENDING_FAILED) {
		if (step->op == OP_FORK)
			tasks_fork(writer, step);
		else
			(step->op == OP_EXEC ? tasks_exec : tasks_exit)(writer);
		return;
	}
	writer->is_unfit |= step->op != OP_FORK || step->fork_kind != FORK_PROCESS;
	write_call(
		writer, step,
		&(struct call){ "fork()", YIELDS_DESCRIPTOR, declare(writer, "pid_t", "pid", "") });
}

static void write_step(struct writer *writer, const struct step *step, bool takes_each_turn)
{
	/* A BPF program is main()'s, and a damaged finding may name what was never made. */
	writer->is_unfit |=
		!state_admits(&writer->state, step) ||
		(step->prog >= 0 && (step->actor > 0 || (!step->actor && !writer->is_direct)));
	tasks_turn(writer, takes_each_turn ? EXECUTOR : step->actor);
	tasks_turn(writer, step->actor);
	if (step->op == OP_FORK || step->op == OP_EXEC || step->op == OP_EXIT) {
		write_task_step(writer, step);
	} else {
		const struct call call = call_of(writer, step);

		if (step->op == OP_OPEN)
			tasks_open_event(writer, step->event);
		write_call(writer, step, &call);
	}
	if (ending_of(writer, step) != ENDING_FAILED && step->op != OP_CLOSE)
		state_apply(&writer->state, step);
}

static bool sets_up(const struct step *step)
{
	return step->op == OP_OPEN || step->op == OP_MMAP || step->op == OP_BPF ||
	       step->op == OP_SET_BPF || step->op == OP_LINK || step->op == OP_DEFINE;
}

static void write_steps(struct writer *writer)
{
	bool takes_each_turn = noise_of(writer) == NOISE_OF_SWITCHING;

	for (unsigned int i = 0; i < writer->step_count && !writer->is_unfit; i++) {
		const struct step *step = &writer->failure->program->steps[i];

		write_bound_mark(writer, i, i + 1);
		write_marks(writer, i, i + 1);
		if (!is_skipped(writer, step))
			write_step(writer, step, takes_each_turn);
		write_measures(writer, i, i + 1);
		write_bound(writer, i, i + 1);
		if (i + 1 < writer->step_count && sets_up(step) != sets_up(step + 1))
			fputc('\n', writer->out);
	}
	tasks_turn(writer, EXECUTOR);
}

static bool cares_for_the_cpu(const struct writer *writer)
{
	for_each_step(step, writer->failure->program) {
		if ((step->op == OP_OPEN &&
		     (step->cpu >= 0 || step->attr.sample_type & PERF_SAMPLE_CPU)) ||
		    step->op == OP_SET_FILTER)
			return true;
	}
	return tasks_are_several(writer);
}

static bool has_inherited_event(const struct writer *writer)
{
	for_each_effective_step(step, writer) {
		if (step->op == OP_OPEN && step->attr.inherit)
			return true;
	}
	return false;
}

/* The guest's order of tearing down: its actors run once more and end, and then the events go. */
static void write_ending(struct writer *writer)
{
	tasks_dismiss(writer);
	write_statement(writer, "usleep(10000)");
	write_statement(writer, "return 0");
}

static void write_set_up(struct writer *writer)
{
	if (writer_has_op(writer, OP_MIGRATE)) {
		write_preamble(writer, c_must_succeed(writer, "run_on_cpu(0)", "CPU 0"));
	} else if (cares_for_the_cpu(writer)) {
		write_preamble(writer,
			       writer_format(writer, "CPU_SET(0, &%s)",
					     declare(writer, "cpu_set_t", "cpus", " = { 0 }")));
		write_preamble(writer,
			       c_must_succeed(writer, "sched_setaffinity(0, sizeof(cpus), &cpus)",
					      "CPU 0"));
	}
	/* This keeps other tasks from adding to an event, and from coming between two of ours. */
	if ((noise_of(writer) && !repro_expects_hang(writer->failure->violation)) ||
	    (tasks_are_several(writer) && has_inherited_event(writer)))
		write_preamble(writer,
			       "sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 })");
	if (writer_has_op(writer, OP_FASYNC))
		write_preamble(writer, "block_signals()");
	if (template_uses(writer->file, "traps"))
		write_preamble(writer, "catch_traps()");
	if (template_uses(writer->file, "name_matters"))
		write_preamble(writer, "prctl(PR_SET_NAME, \"init\")");
}

/* What the steps have turned out to need. */
static void write_late_set_up(struct writer *writer)
{
	if (template_uses(writer->file, "TARGET_FILE")) {
		writer->is_unfit |= writer->is_native;
		if (writer->is_unfit)
			return;
		write_target_file(writer);
		write_preamble(writer, "prepare_target()");
		write_preamble(writer,
			       c_must_succeed(writer, "map_target(TARGET_FILE, 0)", "mmap"));
	}
	write_bpf_maps(writer);
	template_write(writer->file, SECTION_PREAMBLE, "\n");
}

/* The root of cgroup2 will do, unless the test makes cgroups or moves a task. */
static void write_cgroups(struct writer *writer)
{
	bool mounts = template_uses(writer->file, "mount_cgroups");

	if (template_uses(writer->file, "CGROUPS"))
		template_write(writer->file, SECTION_SETTINGS, "#define CGROUPS \"%s\"\n",
			       mounts ? "/dev/repro-cgroups" : "/sys/fs/cgroup");
	if (!mounts)
		return;
	writer->is_unfit |= template_uses(writer->file, "path_matters") && !writer->is_native;
	template_write(writer->file, SECTION_LOOKUPS, "\tmount_cgroups();\n");
	for_each_member(cgroup, writer->cgroups & ~1U)
		template_write(writer->file, SECTION_LOOKUPS, "\tmkdir(%s, 0755);\n",
			       c_cgroup(writer, cgroup, ""));
	for (int cgroup = MAX_CGROUPS - 1; cgroup; cgroup--) {
		if (set_has(writer->cgroups, cgroup))
			template_write(writer->file, SECTION_CLEANUP, "\trmdir(%s);\n",
				       c_cgroup(writer, cgroup, ""));
	}
	template_write(writer->file, SECTION_CLEANUP, "\tunmount_cgroups();\n");
	template_use(writer->file, "restores");
}

static void write_restoring(struct writer *writer)
{
	write_cgroups(writer);
	/* The limit on CPU time can lock the rate, so it is put back first. */
	for (int sysctl = SYSCTL_COUNT - 1; sysctl >= 0; sysctl--) {
		if (!set_has(writer->sysctls, sysctl))
			continue;
		template_write(writer->file, SECTION_LOOKUPS, "\tlong saved%d = look_up(%s);\n",
			       sysctl, c_sysctl_path(writer, sysctl));
		template_write(writer->file, SECTION_CLEANUP, "\twrite_number(%s, saved%d);\n",
			       c_sysctl_path(writer, sysctl), sysctl);
		template_use(writer->file, "restores");
	}
	if (!template_uses(writer->file, "undo_by") &&
	    !template_uses(writer->file, "restore_later"))
		return;
	template_write(writer->file, SECTION_CLEANUP, "\tundo();\n");
	template_use(writer->file, "restores");
}

/* Those of one type share a line, unless they have more than a name. */
static void write_variables(struct writer *writer, bool are_static)
{
	enum section section = are_static ? SECTION_VARIABLES : SECTION_OPENING;
	const struct variable *list = writer->variables;

	for (int pass = 0; pass < 2; pass++) {
		for (size_t i = 0; i < writer->variable_count; i++) {
			const char *type = list[i].type, *names = "";
			bool is_alone = strchr(list[i].rest, '='), is_first = true;
			bool is_pointer = ends_with(type, "*");

			for (size_t j = 0; j < writer->variable_count; j++) {
				if (j != i && (is_alone || strchr(list[j].rest, '=') ||
					       strcmp(list[j].type, type) != 0))
					continue;
				is_first &= j >= i;
				names = writer_format(writer, "%s%s%s%s%s", names,
						      *names ? ", " : "", is_pointer ? "*" : "",
						      list[j].name, list[j].rest);
			}
			if (is_first && !!strchr(names, '\n') != pass)
				template_write(
					writer->file, section, "%s",
					writer_keep(
						writer,
						text_indent(
							writer_format(
								writer, "%s%.*s %s;",
								are_static && !starts_with(
										      type,
										      "static") ?
									"static " :
									"",
								(int)strlen(type) - 2 * is_pointer,
								type, names),
							are_static ? "" : "\t")));
		}
	}
}

/* The longest end of the title, from a word on, that the kernel has printed. */
static const char *report_text(const struct writer *writer)
{
	const char *title = writer->failure->violation->check;

	title += starts_with(title, LOG_GAINS) ? strlen(LOG_GAINS) : 0;
	for (; *title; title += strcspn(title, " "), title += strspn(title, " ")) {
		if (strlen(title) >= 8 && strstr(writer->failure->console ?: "", title))
			return title;
	}
	return NULL;
}

/* A watchdog's report comes while the steps hang, which only the other form waits out. */
static bool is_a_stall(const char *title)
{
	return strstr(title, " stall") || strstr(title, "lockup") || strstr(title, "hung");
}

static void choose_judge(struct writer *writer, bool by_value)
{
	const struct violation *violation = writer->failure->violation;
	bool restores = template_uses(writer->file, "restores");

	if (by_value) {
		template_use(writer->file, restores ? "supervises_value" : "looks_up_in_test");
	} else if (violation->rule == RULE_CONSOLE || starts_with(violation->check, LOG_GAINS)) {
		writer->is_unfit |= !report_text(writer) || is_a_stall(violation->check);
		template_use(writer->file, "judge_by_log");
		template_write(writer->file, SECTION_SETTINGS, "#define REPORT %s\n",
			       writer_literal(writer, report_text(writer) ?: ""));
	} else {
		writer->is_unfit |= !repro_expects_hang(violation) || restores;
		template_use(writer->file, "judge_by_time");
		template_write(writer->file, SECTION_SETTINGS,
			       "#define TIME_LIMIT %u /* seconds */\n",
			       repro_time_limit(writer->failure->program));
	}
}

/* Any other test ends at the first call that needs root, or does as well without. */
static bool may_mistake_privilege(const struct writer *writer)
{
	const struct measure *seen = &claim_of(writer)->seen;

	for (unsigned int i = 0; i < writer->step_count; i++) {
		if (writer->endings[i] != ENDING_SUCCEEDED && writer->endings[i] != ENDING_SKIPPED)
			return true;
	}
	return seen->kind == MEASURE_RESULT && step_of(writer, seen)->op != OP_POLL;
}

void write_plain_test(struct writer *writer)
{
	bool by_value = claim_of(writer)->seen.kind != MEASURE_NONE, has_threads;
	const char *selftest = writer->failure->selftest, *statements;

	writer->is_unfit = !form_may_fit(writer);
	if (writer->is_unfit)
		return;
	tasks_start(writer, selftest && by_value);
	write_steps(writer);
	fputc('\n', writer->out);
	if (by_value)
		write_plain_check(writer);
	else
		write_ending(writer);
	write_set_up(writer);
	has_threads = tasks_have_threads(writer);
	statements = tasks_finish(writer);
	template_write(writer->file, SECTION_STEPS, "%s}\n", statements);
	write_late_set_up(writer);
	write_restoring(writer);
	choose_judge(writer, by_value);

	if (writer->can_assert)
		template_write(writer->file, SECTION_OPENING, "TEST(%s)\n{\n", c_test_name(writer));
	else
		template_write(writer->file, SECTION_OPENING, "%s(void)\n{\n",
			       template_uses(writer->file, "looks_up_in_test") ? "int main" :
										 "static int test");
	write_variables(writer, has_threads);
	template_write(writer->file, SECTION_OPENING, "\n");
	if (may_mistake_privilege(writer))
		template_write(writer->file, SECTION_OPENING, "\tif (geteuid())\n\t\t%s;\n",
			       writer->can_assert ?
				       "SKIP(return, \"must be run as root\")" :
				       "errx(UNTESTED, \"cannot test: run this as root\")");
	if (selftest && !by_value)
		write_selftest_around(writer, "run()", "KSFT_SKIP");
	else if (selftest && !template_uses(writer->file, "restores"))
		template_write(writer->file, SECTION_TEST, "TEST_HARNESS_MAIN\n");
}
