#include "harness/vm/vm.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "harness/base/file.h"
#include "harness/base/log.h"
#include "harness/program/facts.h"
#include "harness/vm/coverage.h"
#include "harness/vm/identity.h"
#include "harness/vm/machine.h"
#include "harness/vm/snapshot.h"

#define INITRAMFS_LIMIT (64 << 20)

#define SECOND 1000000000ULL
#define DEFAULT_PATIENCE_SECONDS 30
#define WORK_PER_SECOND 150000000ULL /* roughly what a host core gets through */
#define DEFAULT_WORK (VM_BUSY_SECONDS * WORK_PER_SECOND)
#define STALL_SECONDS 15
#define ENDLESS_NS (1ULL << 62)

struct vm {
	struct vm_identity identity; /* owns its strings */
	struct qemu qemu;
	int snapshot_lock;
	char *facts;
	char *kallsyms;
	uint64_t patience_ns;
	struct qemu_budget budget;
	unsigned int allowance;
	bool ready; /* the guest waits at the doorbell */

	/* What the last result points to. */
	uint8_t *reply;
	char *console;
	uint32_t *edges;
	bool marks_run[VM_MARK_LIMIT];
	struct switch_point switches[VM_STEP_LIMIT];
};

static void clear_switches(struct vm *vm)
{
	for (int step = 0; step < VM_STEP_LIMIT; step++)
		vm->qemu.shared->switches[step] = (struct switch_point){ NO_PLACE };
}

static int find_snapshot(struct vm *vm)
{
	struct vm_identity *identity = &vm->identity;
	const struct vm_options *options = &identity->options;
	struct blob initramfs = { 0 };
	int error;

	if (options->snapshot) {
		identity->snapshot = xstrdup(options->snapshot);
		return 0;
	}
	if (options->initramfs)
		error = file_read(options->initramfs, INITRAMFS_LIMIT, &initramfs.data,
				  &initramfs.size);
	else
		error = initramfs_build(&initramfs);
	if (!error) {
		AUTO_FREE char *key = identity_key(identity, &initramfs);
		AUTO_FREE char *folder = NULL;

		error = cache_get(&vm->qemu, &initramfs, key, &folder, &vm->snapshot_lock);
		identity->snapshot = absolute_path(folder);
	}
	free(initramfs.data);
	return error;
}

static void prepare_coverage(struct vm *vm)
{
	const struct vm_options *options = &vm->identity.options;
	struct facts *facts = facts_parse(vm->facts, vm->kallsyms);
	bool has_kcov = symbols_address(&facts->symbols, KCOV_SYMBOL);

	coverage_choose(vm->qemu.shared, &facts->symbols, guest_is_late(facts));
	coverage_choose_locks(vm->qemu.shared, &facts->symbols);
	coverage_choose_landmarks(vm->qemu.shared, &facts->symbols);
	facts_free(facts);
	if (options->accel != ACCEL_EXACT && !options->standalone && !options->ignores_coverage &&
	    !has_kcov)
		log_note("%s has no KCOV, so this mode gets no coverage feedback; build it with "
			 "CONFIG_KCOV=y, or use --accel exact",
			 options->kernel);
}

int vm_open(const struct vm_options *options, struct vm **opened)
{
	struct vm *vm = xzalloc(sizeof(*vm));
	int error;

	vm->snapshot_lock = -1;
	error = identity_fill(&vm->identity, options);
	error = error ?: qemu_init(&vm->qemu, &vm->identity);
	if (!error && options->accel == ACCEL_EXACT)
		error = qemu_find_inexactness(&vm->qemu, (char **)&vm->identity.inexact);
	error = error ?: find_snapshot(vm);
	error = error ?: snapshot_read(vm->identity.snapshot, "facts", &vm->facts);
	error = error ?: snapshot_read(vm->identity.snapshot, "kallsyms", &vm->kallsyms);
	if (error) {
		vm_close(vm);
		return error;
	}
	vm->identity.initramfs = xasprintf("%s/initramfs", vm->identity.snapshot);
	vm->reply = xzalloc(LINK_REPLY_LIMIT);
	vm->edges = xreallocarray(NULL, VM_EDGE_LIMIT, sizeof(*vm->edges));
	vm_set_patience(vm, DEFAULT_PATIENCE_SECONDS);
	vm->budget.work = MIN(vm->budget.work, DEFAULT_WORK);
	vm->qemu.shared->mark_count = options->mark_count;
	for (size_t i = 0; i < options->mark_count; i++)
		vm->qemu.shared->marks[i] = options->marks[i];
	prepare_coverage(vm);
	clear_switches(vm);
	*opened = vm;
	return 0;
}

static void remove_socket(const char *path)
{
	struct stat status;

	if (path && !lstat(path, &status) && S_ISSOCK(status.st_mode))
		unlink(path);
}

void vm_close(struct vm *vm)
{
	if (!vm)
		return;
	qemu_destroy(&vm->qemu);
	remove_socket(vm->identity.options.gdb_socket);
	if (vm->snapshot_lock >= 0)
		close(vm->snapshot_lock);
	identity_free(&vm->identity);
	free(vm->facts);
	free(vm->kallsyms);
	free(vm->reply);
	free(vm->console);
	free(vm->edges);
	free(vm);
}

void vm_set_patience(struct vm *vm, unsigned int seconds)
{
	const struct vm_options *options = &vm->identity.options;

	if (options->gdb_socket) {
		vm->patience_ns = ENDLESS_NS;
		return;
	}
	vm->patience_ns = seconds * SECOND;
	vm->budget.work = seconds * WORK_PER_SECOND;
	vm->budget.seconds = STALL_SECONDS + (options->accel == ACCEL_EXACT ? 0 : seconds);
}

static enum qemu_event wait_for_reply(struct vm *vm)
{
	const char *gdb_socket = vm->identity.options.gdb_socket;
	bool announced = false;
	struct qemu_budget budget = vm->budget;
	enum qemu_event event;

	budget.work += budget.work ? vm->allowance * WORK_PER_SECOND : 0;
	/* Only a debugger's guest pauses, and the debugger lets it go on. */
	while ((event = qemu_wait(&vm->qemu, budget)) == QEMU_PAUSED) {
		if (gdb_socket && !announced)
			log_note("the guest has stopped, and waits for gdb on %s", gdb_socket);
		announced = true;
	}
	return event;
}

static enum vm_end end_of(const struct vm *vm, enum qemu_event event)
{
	if (event == QEMU_OVERRAN)
		return VM_STUCK;
	if (event == QEMU_RESET)
		return VM_PANIC;
	switch (vm->qemu.link->message) {
	case LINK_DONE:
		return VM_DONE;
	case LINK_STUCK:
		return VM_STUCK;
	default:
		return VM_DIED;
	}
}

static const bool *take_marks(struct vm *vm)
{
	struct plugin_shared *shared = vm->qemu.shared;

	memcpy(vm->marks_run, shared->marks_run, shared->mark_count);
	memset(shared->marks_run, 0, shared->mark_count);
	return vm->marks_run;
}

int vm_restore(struct vm *vm)
{
	AUTO_FREE char *setting = machine_setting(&vm->identity.options);
	int error = snapshot_load(&vm->qemu, vm->identity.snapshot);
	uint64_t hash;

	vm->ready = false;
	clear_switches(vm);
	error = error ?: qemu_continue(&vm->qemu);
	if (error)
		return error;
	if (wait_for_reply(vm) != QEMU_RANG || end_of(vm, QEMU_RANG) != VM_DONE)
		return qemu_failure(&vm->qemu, "resume the guest from its snapshot");
	coverage_take(vm->qemu.shared, vm->edges, &hash);
	take_marks(vm);
	vm->qemu.shared->had_timer_storm = false;
	snprintf(vm->qemu.link->setting, sizeof(vm->qemu.link->setting), "%s", setting);
	vm->ready = true;
	return 0;
}

void vm_stop(struct vm *vm)
{
	vm->ready = false;
	qemu_stop(&vm->qemu);
	fallocate(vm->qemu.ram_fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, MACHINE_RAM);
}

static void collect(struct vm *vm, struct vm_result *result)
{
	const volatile struct link *link = vm->qemu.link;
	uint32_t reply_size = link->reply_size;

	result->reply_size = MIN(reply_size, LINK_REPLY_LIMIT);
	result->reply = memcpy(vm->reply, vm->qemu.link->reply, result->reply_size);
	free(vm->console);
	result->console = vm->console = qemu_take_console(&vm->qemu, &result->console_size);
	if (vm->identity.options.accel != ACCEL_EXACT)
		coverage_add_sites(vm->qemu.shared, vm->qemu.link);
	result->edges = vm->edges;
	result->edge_count = coverage_take(vm->qemu.shared, vm->edges, &result->coverage_hash);
	result->marks_run = take_marks(vm);
	result->had_timer_storm = vm->qemu.shared->had_timer_storm;
	vm->qemu.shared->had_timer_storm = false;
	result->race = &vm->qemu.shared->race;
	result->switches = memcpy(vm->switches, vm->qemu.shared->switches, sizeof(vm->switches));
	clear_switches(vm);
	if (result->end == VM_DONE)
		result->guest_ns = link->guest_ns;
	/* The host stopped such a guest at a moment of its own, which no replay would repeat. */
	if (result->end == VM_STUCK)
		result->edge_count = result->coverage_hash = 0;
}

static int refuse_setting(const struct vm *vm)
{
	AUTO_FREE char *setting = machine_setting(&vm->identity.options);

	return log_error(EIO, "perfidy_write: the guest cannot write to %.*s",
			 (int)strcspn(setting, ":"), setting);
}

int vm_run(struct vm *vm, const void *request, size_t size, struct vm_result *result)
{
	struct link *link = vm->qemu.link;
	bool has_setting = vm->ready && *link->setting; /* the guest clears it once it is written */
	enum qemu_event event;

	if (size > LINK_REQUEST_LIMIT)
		return log_error(EINVAL, "the program takes %zu bytes; a guest accepts %u", size,
				 LINK_REQUEST_LIMIT);
	if (!vm->ready)
		return log_error(ESRCH, "no guest is running");
	memcpy(link->request, request, size);
	link->request_size = size;
	link->patience_ns = vm->patience_ns;
	link->reply_size = link->site_count = link->message = 0;
	vm->qemu.shared->race.count = 0;
	qemu_answer(&vm->qemu);

	vm->ready = false;
	event = wait_for_reply(vm);
	if (event == QEMU_GONE)
		return qemu_failure(&vm->qemu, "finish the program");
	*result = (struct vm_result){ .end = end_of(vm, event) };
	vm->ready = result->end == VM_DONE;
	if (!vm->ready)
		qemu_stop(&vm->qemu);
	collect(vm, result);
	if (has_setting && result->end == VM_DIED && *link->setting)
		return refuse_setting(vm);
	return 0;
}

void vm_set_allowance(struct vm *vm, unsigned int seconds)
{
	vm->allowance = seconds;
}

void vm_set_turn_length(struct vm *vm, uint32_t instructions)
{
	vm->qemu.shared->turn_length = instructions;
}

void vm_set_switch(struct vm *vm, unsigned int step, uint64_t address, uint32_t skip,
		   uint32_t hold_ns)
{
	vm->qemu.shared->switches[step] =
		(struct switch_point){ place_of(vm->qemu.shared, address), skip, hold_ns };
}

bool vm_can_switch(const struct vm *vm)
{
	return vm->qemu.shared->can_switch;
}

const struct vm_identity *vm_identity(const struct vm *vm)
{
	return &vm->identity;
}

bool vm_helps_caches(const struct vm *vm)
{
	return vm->qemu.shared->helps_caches;
}

const char *vm_facts(const struct vm *vm)
{
	return vm->facts;
}

const char *vm_kallsyms(const struct vm *vm)
{
	return vm->kallsyms;
}

uint64_t vm_edge_address(const struct vm *vm, uint32_t edge)
{
	return coverage_address(vm->qemu.shared, edge);
}
