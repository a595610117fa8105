/* Loading and linking BPF programs. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include "harness/guest/bpf_sys.h"
#include "harness/guest/btf.h"
#include "harness/guest/handlers.h"
#include "harness/guest/objects.h"
#include "harness/guest/reply.h"
#include "harness/guest/sys.h"
#include "harness/program/target.h"

static uint64_t runs_seen[MAX_PROGS]; /* at the last look */
static unsigned int link_sizes[MAX_PROGS]; /* the sites of its link, if that is multi-probe */
static int maps[MAP_COUNT];
static struct bpf_state *states;
static int array_member; /* an event that has been in MAP_EVENTS */

/* The state lives as long as the guest; the others are made when a program first needs them. */
static int map_descriptor(enum wire_map map)
{
	if (maps[map] <= 0 && map == MAP_EVENTS)
		maps[map] =
			bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, sizeof(int), SLOT_COUNT, 0);
	else if (maps[map] <= 0)
		maps[map] = bpf_map_create(BPF_MAP_TYPE_STACK_TRACE, 4 * sizeof(uint64_t), 2, 0);
	return maps[map];
}

static long perform_load(struct call *call)
{
	const struct step *step = &call->step;
	size_t count = call->wire->payload_size / sizeof(struct bpf_insn);
	struct bpf_insn insns[BPF_MAX_INSNS];

	memcpy(insns, call_payload(call), call->wire->payload_size);
	for (size_t i = 0; i < count; i++) {
		if (insns[i].code != (BPF_LD | BPF_IMM | BPF_DW) || !insns[i].src_reg)
			continue;
		insns[i].imm = map_descriptor(insns[i].imm);
		if (insns[i].imm < 0)
			return insns[i].imm;
	}
	memset(&states[step->prog], 0, sizeof(*states));
	return bpf_prog_load(step->prog_type, step->multi, step->sleepable ? BPF_F_SLEEPABLE : 0,
			     insns, count);
}

static void finish_load(struct call *call)
{
	struct bpf_prog_info info = { 0 };

	if (call->result < 0)
		return;
	bpf_obj_get_info_by_fd(prog_descriptor(call->step.prog), &info,
			       offsetof(struct bpf_prog_info, tag));
	call->id = info.id;
}

static long perform_unload(struct call *call)
{
	return sys(close, call->prog_fd);
}

static long perform_link(struct call *call)
{
	BPF_ATTR(attr);

	link_sizes[call->step.prog] = 0;
	attr.link_create.prog_fd = call->prog_fd;
	attr.link_create.target_fd = call->fd;
	attr.link_create.attach_type = BPF_PERF_EVENT;
	attr.link_create.perf_event.bpf_cookie = call->step.cookie;
	return sys_bpf(BPF_LINK_CREATE, &attr);
}

/* The headers of Linux 6.1 know nothing of these. */
static long link_uprobes(const struct call *call, const uint64_t *cookies)
{
	const struct step *step = &call->step;
	uint64_t offsets[MAX_LINK_SITES], ref_ctr_offsets[MAX_LINK_SITES] = { call->wire->config1 };
	int list[MAX_LINK_SITES];
	struct {
		uint32_t prog, target, attach_type, link_flags;
		const char *path;
		const uint64_t *offsets, *ref_ctr_offsets, *cookies;
		uint32_t count, flags, pid, path_fd;
	} attr = {
		.prog = call->prog_fd,
		.attach_type = state.progs[step->prog]->multi,
		.path = step->by_fd ? NULL : uprobe_path(step),
		.offsets = offsets,
		.ref_ctr_offsets = ref_ctr_offsets,
		.cookies = cookies,
		.count = link_targets(step, list),
		.flags = step->retprobe | step->by_fd << 1,
		.pid = step->task == PID_ALL ? 0 : actor_tgid(step->task),
		.path_fd = step->by_fd ? sys(open, uprobe_path(step), O_RDONLY) : 0,
	};
	long result;

	for (unsigned int i = 0; i < attr.count; i++)
		offsets[i] = target_offset(list[i]);
	link_sizes[step->prog] = attr.count;
	result = sys(bpf, BPF_LINK_CREATE, &attr, sizeof(attr));
	if (step->by_fd)
		sys(close, attr.path_fd);
	return result;
}

static long link_kprobes(const struct call *call, const uint64_t *cookies)
{
	const struct step *step = &call->step;
	char names[MAX_TEXT], *rest = memcpy(names, step->text, MAX_TEXT);
	const char *symbols[MAX_LINK_SITES];
	unsigned int count = 0;
	BPF_ATTR(attr);

	while (rest && count < MAX_LINK_SITES)
		symbols[count++] = strsep(&rest, ",");
	link_sizes[step->prog] = count;
	attr.link_create.prog_fd = call->prog_fd;
	attr.link_create.attach_type = state.progs[step->prog]->multi;
	attr.link_create.kprobe_multi.flags = step->retprobe;
	attr.link_create.kprobe_multi.cnt = count;
	attr.link_create.kprobe_multi.syms = (uintptr_t)symbols;
	attr.link_create.kprobe_multi.cookies = (uintptr_t)cookies;
	return sys_bpf(BPF_LINK_CREATE, &attr);
}

static long perform_link_multi(struct call *call)
{
	bool is_uprobe = multi_is_uprobe(state.progs[call->step.prog]->multi);
	uint64_t cookies[MAX_LINK_SITES];

	for (int i = 0; i < MAX_LINK_SITES; i++)
		cookies[i] = call->step.cookie + i;
	return (is_uprobe ? link_uprobes : link_kprobes)(call, cookies);
}

static long perform_link_raw(struct call *call)
{
	BPF_ATTR(attr);

	link_sizes[call->step.prog] = 0;
	attr.raw_tracepoint.name = (uintptr_t)call_payload(call);
	attr.raw_tracepoint.prog_fd = call->prog_fd;
	return sys_bpf(BPF_RAW_TRACEPOINT_OPEN, &attr);
}

static long perform_unlink(struct call *call)
{
	return sys(close, link_descriptor(call->step.prog));
}

/* Old headers lack these parts of struct bpf_link_info: buffers for names and sites, and sizes. */
static long perform_link_info(struct call *call)
{
	const struct step *prog = state.progs[call->step.prog];
	struct wire_link_info *seen = (void *)call->data;
	struct wire_link_sites *more = (void *)(seen + 1);
	uint64_t size = call->step.size, *info = seen->info;
	uint64_t count = link_sizes[call->step.prog];

	call->data_size = sizeof(*seen) + (count > 1 ? sizeof(*more) : 0);
	memset(seen, 0, call->data_size);
	if (size && !count) {
		info[prog->prog_type == PROG_RAW_TRACEPOINT ? 2 : 3] = (uintptr_t)seen->name;
		info[prog->prog_type == PROG_RAW_TRACEPOINT ? 3 : 4] = size;
	} else if (size && multi_is_uprobe(prog->multi)) {
		info[2] = (uintptr_t)seen->name;
		info[3] = (uintptr_t)(count > 1 ? more->sites : &seen->site);
		info[4] = (uintptr_t)(count > 1 ? more->ref_ctr_offsets : &seen->ref_ctr_offset);
		info[5] = (uintptr_t)(count > 1 ? more->cookies : &seen->cookie);
		info[6] = size | count << 32;
	} else if (size) {
		info[2] = (uintptr_t)(count > 1 ? more->sites : &seen->site);
		info[3] = count;
	}
	return bpf_obj_get_info_by_fd(link_descriptor(call->step.prog), info, sizeof(seen->info));
}

/* The array lets go of an event only some time later, so the last close could not be placed. */
static bool admit_array_put(struct call *call)
{
	event_keep_open(call->step.event);
	return true;
}

static long perform_array_put(struct call *call)
{
	int map = map_descriptor(MAP_EVENTS);

	if (map < 0)
		return map;
	array_member = call->step.event + 1;
	return bpf_map_update_elem(map, &call->step.array_slot, &call->fd);
}

/*
 * The array drops its references from RCU callbacks, which run in order. So queue one more behind
 * them, for a marker event that holds a lock on the inode that all events share, and take the lock.
 */
static void empty_array(void)
{
	const struct event_attr attr = { PERF_TYPE_SOFTWARE, PERF_ATTR_SIZE_VER0,
					 PERF_COUNT_SW_DUMMY, .disabled = 1 };
	int marker = sys(perf_event_open, &attr, 0, -1, -1, 0), slot;

	for (slot = 0; slot < SLOT_COUNT; slot++)
		bpf_map_delete_elem(maps[MAP_EVENTS], &slot);
	slot = 0;
	flock(marker, LOCK_EX);
	bpf_map_update_elem(maps[MAP_EVENTS], &slot, &marker);
	bpf_map_delete_elem(maps[MAP_EVENTS], &slot);
	close(marker);
	flock(event_descriptor(array_member - 1), LOCK_EX);
}

void bpf_observe(void)
{
	for_each_member(prog, state.ever_loaded) {
		struct bpf_state seen;

		if (states[prog].runs == runs_seen[prog])
			continue;
		seen = states[prog];
		runs_seen[prog] = seen.runs;
		reply_note(NOTE_BPF, prog, &seen, sizeof(seen));
	}
}

void bpf_reset(void)
{
	if (array_member)
		empty_array();
	array_member = maps[MAP_EVENTS] = maps[MAP_STACKS] = 0;
	memset(runs_seen, 0, sizeof(runs_seen));
	memset(link_sizes, 0, sizeof(link_sizes));
}

/*
 * The program stays loaded. The kernel keeps JIT code in packs of 2 MiB, and would otherwise set
 * one up and tear it down for every program that uses BPF.
 */
static bool can_load(unsigned int flags)
{
	const struct bpf_insn insns[] = { { BPF_ALU64 | BPF_MOV }, { BPF_JMP | BPF_EXIT } };

	return bpf_prog_load(BPF_PROG_TYPE_KPROBE, 0, flags, insns, 2) >= 0;
}

static void survey_btf(FILE *facts)
{
	struct btf_header *btf = btf_read_vmlinux();
	int cast_id = btf ? btf_find(btf, "bpf_cast_to_kern_ctx", BTF_KIND_FUNC, NULL) : 0;
	const struct btf_type *data;

	if (cast_id && btf_find(btf, "perf_sample_data", BTF_KIND_STRUCT, &data))
		fprintf(facts, "feature sample_data\nbtf %d %d %d\n", cast_id,
			btf_member_offset(btf, data, "ip"), btf_member_offset(btf, data, "addr"));
	if (btf)
		fprintf(facts, "session_kfuncs %d %d\n",
			btf_find(btf, "bpf_session_is_return", BTF_KIND_FUNC, NULL),
			btf_find(btf, "bpf_session_cookie", BTF_KIND_FUNC, NULL));
	free(btf);
}

void bpf_setup(FILE *facts)
{
	fprintf(facts, "bpf_insns %d\n", BPF_MAX_INSNS);
	bpf_lift_memlock();
	maps[MAP_STATE] =
		bpf_map_create(BPF_MAP_TYPE_ARRAY, MAX_PROGS * sizeof(*states), 1, BPF_F_MMAPABLE);
	states = mmap(NULL, GUEST_PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, maps[MAP_STATE], 0);
	if (states == MAP_FAILED || !can_load(0))
		return;
	madvise(states, GUEST_PAGE, MADV_DONTFORK);
	fputs("feature bpf\n", facts);
	if (can_load(BPF_F_SLEEPABLE))
		fputs("feature sleepable\n", facts);
	survey_btf(facts);
}

const struct handler bpf_handlers[OP_COUNT] = {
	[OP_BPF] = { NULL, perform_load, finish_load },
	[OP_UNLOAD] = { NULL, perform_unload },
	[OP_LINK] = { NULL, perform_link },
	[OP_LINK_MULTI] = { NULL, perform_link_multi },
	[OP_LINK_RAW] = { NULL, perform_link_raw },
	[OP_UNLINK] = { NULL, perform_unlink },
	[OP_LINK_INFO] = { NULL, perform_link_info },
	[OP_ARRAY_PUT] = { admit_array_put, perform_array_put },
};
