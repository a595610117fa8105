/*
 * The cache holds what the guest reported, not the answer, so the present oracle always gives
 * that. It lies in the snapshot's folder and goes with it; a file is named by the hash of the
 * request and of the guest's setting. A finding's own snapshot is never written to.
 */
#include "harness/witness.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#include "harness/base/file.h"
#include "harness/program/encode.h"
#include "harness/vm/image.h"
#include "harness/vm/machine.h"

/* Hidden, so that it is not copied into findings with the snapshot. */
#define CACHE_FOLDER ".witnesses"
#define CACHE_FORMAT "perfidy witness 2\n"
#define CACHE_LIMIT (64 << 20)
#define TRIES_WHEN_FREE_RUNNING 5

/* The reply follows, and then the console. */
struct cached_run {
	char format[24];
	uint64_t checksum; /* of all that follows it */
	uint32_t end; /* enum run_end */
	uint32_t had_timer_storm;
	uint64_t reply_size;
};

struct witnesses {
	const struct vm *vm;
	struct vm *twin; /* opened for the first witness that must run; its guest runs only then */
	const struct facts *facts;
	const struct known_list *known;
	struct {
		bool given;
		enum presence presence;
	} * answers; /* one for each entry */
};

/* One entry's turn. */
struct hearing {
	struct witnesses *witnesses;
	const struct known_entry *entry;
	struct program program;
	struct verdict verdict;
	enum presence presence;
};

struct witnesses *witnesses_new(const struct vm *vm, const struct facts *facts,
				const struct known_list *known)
{
	struct witnesses *witnesses = xzalloc(sizeof(*witnesses));

	*witnesses = (struct witnesses){ .vm = vm, .facts = facts, .known = known };
	witnesses->answers = xzalloc((known->count + 1) * sizeof(*witnesses->answers));
	return witnesses;
}

void witnesses_free(struct witnesses *witnesses)
{
	if (!witnesses)
		return;
	vm_close(witnesses->twin);
	free(witnesses->answers);
	free(witnesses);
}

struct evidence evidence_of(const struct program *program, const struct vm_result *result)
{
	static const enum run_end ends[] = { [VM_DONE] = RUN_ENDED,
					     [VM_STUCK] = RUN_HUNG,
					     [VM_PANIC] = RUN_PANICKED,
					     [VM_DIED] = RUN_VANISHED };

	return (struct evidence){ .program = program,
				  .reply = result->reply,
				  .reply_size = result->reply_size,
				  .console = result->console,
				  .end = ends[result->end],
				  .had_timer_storm = result->had_timer_storm };
}

/* Whether a kernel that has the defect must show it. Races and fail= land differently by build. */
static bool silence_tells(const struct hearing *hearing, const struct evidence *evidence)
{
	const struct known_entry *entry = hearing->entry;

	for_each_step(step, &hearing->program) {
		const struct fate *fate = &hearing->verdict.fates[step - hearing->program.steps];

		if (step->race || step->fail || fate->lacks_feature ||
		    fate->kind == FATE_NOT_REACHED)
			return false;
	}
	return evidence->end == RUN_ENDED && !entry->silence_is_unknown &&
	       (entry->variant != NONE || known_covers(entry, &hearing->program));
}

/* The oracle knows of this defect alone, and notes its likeness whatever the version. */
static void judge(struct hearing *hearing, const struct evidence *evidence)
{
	const struct known_list alone = { .entries = (struct known_entry *)hearing->entry,
					  .count = 1 };
	struct verdict *verdict = &hearing->verdict;

	oracle_judge(evidence, hearing->witnesses->facts, &alone, verdict, NULL);
	hearing->presence = silence_tells(hearing, evidence) ? PRESENCE_ABSENT : PRESENCE_UNKNOWN;
	for (unsigned int i = 0; i < verdict->count; i++) {
		if (verdict->violations[i].likeness.standing != STANDING_NONE)
			hearing->presence = PRESENCE_PRESENT;
	}
}

static uint64_t checksum_of(const struct cached_run *run, size_t size)
{
	return XXH3_64bits(&run->end, size - offsetof(struct cached_run, end));
}

/* False if there is no such file, or it is damaged or of another format. */
static bool judge_cached(struct hearing *hearing, const char *path)
{
	AUTO_FREE char *data = NULL;
	const struct cached_run *run;
	size_t size;

	if (!path || access(path, R_OK) || file_read(path, CACHE_LIMIT, &data, &size) ||
	    size < sizeof(*run))
		return false;
	run = (const void *)data;
	if (strncmp(run->format, CACHE_FORMAT, sizeof(run->format)) ||
	    run->checksum != checksum_of(run, size) || run->end > RUN_VANISHED ||
	    run->reply_size > size - sizeof(*run))
		return false;
	judge(hearing, &(struct evidence){ .program = &hearing->program,
					   .reply = run + 1,
					   .reply_size = run->reply_size,
					   .console = data + sizeof(*run) + run->reply_size,
					   .end = run->end,
					   .had_timer_storm = run->had_timer_storm });
	return true;
}

/* A failure is logged, and only means that the witness will run again. */
static void keep(const char *folder, const char *path, const struct evidence *evidence)
{
	size_t console_size = strlen(evidence->console);
	size_t size = sizeof(struct cached_run) + evidence->reply_size + console_size;
	AUTO_FREE struct cached_run *run = xzalloc(size);

	*run = (struct cached_run){ .format = CACHE_FORMAT,
				    .end = evidence->end,
				    .had_timer_storm = evidence->had_timer_storm,
				    .reply_size = evidence->reply_size };
	memcpy(mempcpy(run + 1, evidence->reply, evidence->reply_size), evidence->console,
	       console_size);
	run->checksum = checksum_of(run, size);
	if (!folder_make(folder))
		file_write(path, run, size);
}

static int open_twin(struct witnesses *witnesses)
{
	struct vm_options options = vm_identity(witnesses->vm)->options;

	options.snapshot = vm_identity(witnesses->vm)->snapshot;
	options.gdb_socket = NULL;
	options.ignores_coverage = true;
	return witnesses->twin ? 0 : vm_open(&options, &witnesses->twin);
}

/* @fresh is NULL, or a run that can stand for the witness's own. */
static int run_witness(struct hearing *hearing, const struct evidence *fresh)
{
	const struct vm_identity *identity = vm_identity(hearing->witnesses->vm);
	unsigned int tries = identity->options.accel == ACCEL_EXACT ? 1 : TRIES_WHEN_FREE_RUNNING;
	AUTO_FREE char *folder = xasprintf("%s/" CACHE_FOLDER, identity->snapshot);
	AUTO_FREE char *setting = machine_setting(&identity->options);
	AUTO_FREE char *hash = NULL, *variation = NULL, *path = NULL;
	AUTO_FREE struct wire_request *request = NULL;
	struct evidence evidence;
	struct vm_result result;
	struct vm *twin;
	size_t size;
	int error;

	request = program_encode(&hearing->program, hearing->witnesses->facts, &size);
	request->settle = true;
	hash = hash_text(request, size);
	variation = hash_text(setting, strlen(setting));
	path = identity->options.snapshot ? NULL : xasprintf("%s/%s-%s", folder, hash, variation);
	if (fresh) {
		judge(hearing, fresh);
		if (hearing->presence == PRESENCE_PRESENT && path && !file_exists(path))
			keep(folder, path, fresh);
	}
	if (hearing->presence == PRESENCE_PRESENT || judge_cached(hearing, path))
		return 0;
	error = open_twin(hearing->witnesses);
	twin = hearing->witnesses->twin;
	while (!error && tries-- && hearing->presence != PRESENCE_PRESENT) {
		error = vm_restore(twin) ?: vm_run(twin, request, size, &result);
		if (error)
			break;
		evidence = evidence_of(&hearing->program, &result);
		judge(hearing, &evidence);
		if (path && (!tries || hearing->presence == PRESENCE_PRESENT))
			keep(folder, path, &evidence);
	}
	if (twin)
		vm_stop(twin);
	return error;
}

int witnesses_measure(struct witnesses *witnesses, const struct known_entry *entry,
		      const struct evidence *fresh, enum presence *presence)
{
	size_t index = entry - witnesses->known->entries;
	AUTO_FREE struct hearing *hearing = NULL;
	int error = 0;

	*presence = witnesses->answers[index].presence;
	if (witnesses->answers[index].given)
		return 0;
	hearing = xzalloc(sizeof(*hearing));
	hearing->witnesses = witnesses;
	hearing->entry = entry;
	known_witness(entry, &hearing->program);
	if (fresh && !program_equal(fresh->program, &hearing->program))
		fresh = NULL;
	if (hearing->program.count)
		error = run_witness(hearing, fresh);
	if (error)
		return error;
	witnesses->answers[index].given = true;
	*presence = witnesses->answers[index].presence = hearing->presence;
	return 0;
}
