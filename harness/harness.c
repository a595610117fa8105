#include "harness/harness.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "harness/base/file.h"
#include "harness/base/log.h"
#include "harness/oracle/oracle.h"
#include "harness/program/encode.h"
#include "harness/program/names_file.h"
#include "harness/witness.h"

#define SECONDS_PER_LOOKUP 4

/* After a held step's last rival has started: enough for an RCU grace period and its callbacks. */
#define HOLD_NS 40000000

_Static_assert(MAX_STEPS == VM_STEP_LIMIT, "the plugin must know every step");

struct harness {
	struct vm *vm;
	struct facts *facts;
	struct known_list known;
	struct witnesses *witnesses;
	const struct evidence *fresh; /* the run being judged, if it could serve as a witness's */
	int witness_error;
	bool in_epoch;
	struct epoch_entry *epoch;
	size_t epoch_count;
};

static int learn_facts(struct harness *harness)
{
	const struct vm_options *options = &vm_identity(harness->vm)->options;

	harness->facts = facts_parse(vm_facts(harness->vm), vm_kallsyms(harness->vm));
	harness->facts->emulated = options->accel != ACCEL_KVM;
	harness->facts->is_exact = options->accel == ACCEL_EXACT;
	if (!harness->facts->has[FEATURE_PERF])
		return log_error(ENOSYS, "%s lacks perf events: build it with CONFIG_PERF_EVENTS=y",
				 options->kernel);
	return 0;
}

static enum presence measure(const struct known_entry *entry, void *context)
{
	struct harness *harness = context;
	enum presence presence = PRESENCE_UNKNOWN;

	if (!harness->witness_error)
		harness->witness_error =
			witnesses_measure(harness->witnesses, entry, harness->fresh, &presence);
	return presence;
}

int harness_open(const struct vm_options *options, struct harness **result)
{
	struct harness *harness = xzalloc(sizeof(*harness));
	int error = names_load()			    ?:
			    known_load_all(&harness->known) ?:
			    vm_open(options, &harness->vm)  ?:
							      learn_facts(harness);

	if (error) {
		harness_close(harness);
		return error;
	}
	harness->witnesses = witnesses_new(harness->vm, harness->facts, &harness->known);
	harness->known.measure = measure;
	harness->known.context = harness;
	*result = harness;
	return 0;
}

static void forget_epoch(struct harness *harness)
{
	while (harness->epoch_count)
		free(harness->epoch[--harness->epoch_count].text);
	free(harness->epoch);
	harness->epoch = NULL;
}

void harness_close(struct harness *harness)
{
	if (!harness)
		return;
	forget_epoch(harness);
	if (harness->vm)
		vm_close(harness->vm);
	witnesses_free(harness->witnesses);
	facts_free(harness->facts);
	known_free(&harness->known);
	free(harness);
}

void harness_end_epoch(struct harness *harness)
{
	harness->in_epoch = false;
}

/* No delay before a step changes how two CPUs interleave within it, but shorter turns do. */
static uint32_t turn_length(uint32_t timing)
{
	return TIMING_DELAY(timing) > 10 ? 1U << (TIMING_DELAY(timing) - 3) : 0;
}

/* To find a function by name, the kernel unpacks all of its symbols, each time that it is armed. */
static unsigned int lookup_seconds(const struct program *program)
{
	unsigned int lookups = 0;
	bool has_fprobe = false;

	for_each_step(step, program) {
		has_fprobe |= step->op == OP_DEFINE && step->probe_type > TYPE_PMU;
		lookups += step->op == OP_LINK_MULTI ?
				   *step->text != '\0' :
				   has_fprobe && step->probe != NONE && step->op != OP_TRACED;
	}
	return SECONDS_PER_LOOKUP * lookups;
}

/* A stored finding's guest may not have measured its speed, and keeps the budget that it had. */
static unsigned int slowness_seconds(const struct facts *facts)
{
	return facts->nap_ns ? (facts_slowdown(facts) - 1) * VM_BUSY_SECONDS : 0;
}

static void set_switches(const struct harness *harness, const struct program *program)
{
	for_each_step(step, program) {
		int32_t last_start = step->at;

		if (!*step->switch_point)
			continue;
		for_each_step(rival, program)
			last_start =
				rival->race == step->race ? MAX(last_start, rival->at) : last_start;
		vm_set_switch(harness->vm, step - program->steps,
			      symbols_locate(&harness->facts->symbols, step->switch_point),
			      step->switch_skip, last_start - step->at + HOLD_NS);
	}
}

static int execute(struct harness *harness, const struct program *program,
		   const struct run_options *options, struct vm_result *result)
{
	size_t size;
	AUTO_FREE struct wire_request *request = program_encode(program, harness->facts, &size);
	int error;

	if (!harness->in_epoch) {
		forget_epoch(harness);
		error = vm_restore(harness->vm);
		if (error)
			return error;
	}
	request->settle = options->settle;
	request->timing = options->timing;
	request->pause_before = options->pause ? options->pause_step : NONE;
	*ARRAY_APPEND(harness->epoch, harness->epoch_count) =
		(struct epoch_entry){ program_text(program), options->settle, options->timing };
	vm_set_allowance(harness->vm, lookup_seconds(program) + slowness_seconds(harness->facts));
	vm_set_turn_length(harness->vm, turn_length(options->timing));
	set_switches(harness, program);
	error = vm_run(harness->vm, request, size, result);
	vm_set_turn_length(harness->vm, 0);
	return error;
}

static uint64_t digest_of(const struct vm_result *result)
{
	const uint64_t parts[] = {
		result->end,
		XXH3_64bits(result->reply, result->reply_size),
		result->guest_ns,
		result->coverage_hash,
	};

	return XXH3_64bits(parts, sizeof(parts));
}

/* A kernel that has complained may be damaged, and would keep quiet about a warn-once. */
static bool kernel_complained(const struct verdict *verdict, const char *console)
{
	for (unsigned int i = 0; i < verdict->count; i++) {
		if (verdict->violations[i].rule == RULE_CONSOLE)
			return true;
	}
	/* Proper under fault injection, but the probe stays for good. */
	return strstr(console, "leaking uprobe");
}

/*
 * A hold can stretch a timer storm, and so the rest that follows it, over many programs. Linux 7.3
 * also rests that long after each later storm.
 */
static bool timers_may_rest(const struct program *program, const struct vm_result *result)
{
	for (unsigned int i = 0; result->had_timer_storm && i < program->count; i++) {
		if (result->switches[i].outcome != SWITCH_MISSED)
			return true;
	}
	return false;
}

static int judge(struct harness *harness, const struct program *program,
		 const struct run_options *options, const struct vm_result *result,
		 struct verdict *verdict)
{
	const struct evidence evidence = evidence_of(program, result);
	bool is_plain = options->settle && !options->timing;

	harness->fresh = harness->epoch_count == 1 && is_plain ? &evidence : NULL;
	harness->witness_error = 0;
	oracle_judge(&evidence, harness->facts, &harness->known, verdict, options->trace);
	harness->fresh = NULL;
	return harness->witness_error;
}

int harness_run(struct harness *harness, const struct program *program,
		const struct run_options *options, struct outcome *outcome)
{
	static const struct run_options defaults;
	struct wire_reply header = { 0 };
	struct vm_result result;
	int error;

	options = options ?: &defaults;
	error = execute(harness, program, options, &result);
	harness->in_epoch = false;
	if (error)
		return error;
	error = judge(harness, program, options, &result, &outcome->verdict);
	if (error)
		return error;
	harness->in_epoch = result.end == VM_DONE && !outcome->verdict.may_linger &&
			    !kernel_complained(&outcome->verdict, result.console) &&
			    !timers_may_rest(program, &result);

	if (result.reply_size >= sizeof(header))
		memcpy(&header, result.reply, sizeof(header));
	outcome->end = result.end;
	outcome->ends_epoch = !harness->in_epoch;
	outcome->digest = digest_of(&result);
	outcome->guest_ns = result.guest_ns;
	outcome->busy_ns = result.end == VM_DONE ? header.busy_ns : result.guest_ns;
	outcome->edges = result.edges;
	outcome->edge_count = result.edge_count;
	outcome->marks_run = result.marks_run;
	outcome->race = result.race;
	outcome->switches = result.switches;
	outcome->evidence = evidence_of(program, &result);
	for (unsigned int i = 0; i < program->count; i++) {
		outcome->verdict.fates[i].misses_switch =
			*program->steps[i].switch_point &&
			result.switches[i].outcome == SWITCH_MISSED;
		outcome->busy_ns -= MIN(outcome->busy_ns, result.switches[i].idle_ns);
	}
	outcome->console = result.console;
	outcome->reply = result.reply;
	outcome->reply_size = result.reply_size;
	return 0;
}

const struct epoch_entry *harness_epoch(const struct harness *harness, size_t *count)
{
	*count = harness->epoch_count;
	return harness->epoch;
}

struct known_list *harness_known(struct harness *harness)
{
	return &harness->known;
}

int harness_presence(struct harness *harness, const char *title, enum presence *presence)
{
	size_t entries = 0, absent = 0;

	for (size_t i = 0; i < harness->known.count; i++) {
		const struct known_entry *entry = &harness->known.entries[i];
		int error;

		if (strcmp(entry->defect.title, title))
			continue;
		error = witnesses_measure(harness->witnesses, entry, NULL, presence);
		if (error || *presence == PRESENCE_PRESENT)
			return error;
		entries++;
		absent += *presence == PRESENCE_ABSENT;
	}
	*presence = entries && absent == entries ? PRESENCE_ABSENT : PRESENCE_UNKNOWN;
	return 0;
}

const struct facts *harness_facts(const struct harness *harness)
{
	return harness->facts;
}

struct vm *harness_vm(const struct harness *harness)
{
	return harness->vm;
}
