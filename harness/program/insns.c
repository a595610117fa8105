#include "harness/program/insns.h"

#include <capstone/capstone.h>
#include <string.h>

#include "harness/program/insn_kinds.h"

/* Reproducers have the same code. */
#include "harness/program/insn_kind.inc"

#define LONGEST_LOOK 8 /* of insn_is() */

/* Programs pass through each, most of them at a "hit". A stored program's sites rest
 * on the order. */
/* clang-format off */
const char *const insn_functions[] = {
	"__x64_sys_getppid", "__x64_sys_getpriority", "__task_pid_nr_ns", "handle_mm_fault",
	"__x64_sys_clock_gettime", "hrtimer_nanosleep", "hrtimer_start_range_ns", "vfs_read",
	"enqueue_task", "dequeue_task", "enqueue_task_rt", "update_curr_rt", "try_to_wake_up",
	"__handle_mm_fault", "do_fault", "finish_task_switch", "do_sys_poll", "getrusage",
	"perf_event_for_each_child", "perf_iterate_sb", "__hrtimer_run_queues", NULL
};
/* clang-format on */

void insns_survey(FILE *facts, const char *function, const uint8_t *code, size_t size)
{
	bool is_listed[INSN_KIND_COUNT] = { 0 }, is_straight = true;
	cs_insn *insns;
	size_t count;
	csh capstone;

	if (cs_open(CS_ARCH_X86, CS_MODE_64, &capstone) != CS_ERR_OK)
		return;
	count = cs_disasm(capstone, code, size, 0, 0, &insns);
	for (size_t i = 0; i < count && insns[i].address + LONGEST_LOOK < size; i++) {
		for (enum insn_kind kind = INSN_NONE + 1; kind < INSN_KIND_COUNT; kind++) {
			if (is_listed[kind] || !insn_is(kind, code + insns[i].address))
				continue;
			fprintf(facts, "insn %d %d %d %s\n", kind, (int)insns[i].address,
				is_straight, function);
			is_listed[kind] = true;
		}
		/* A jump label is a NOP that may become a jump. The first NOPs are ftrace's and
		 * IBT's. */
		is_straight &= !strchr(insns[i].mnemonic, 'j') && insns[i].id != X86_INS_RET &&
			       (insns[i].id != X86_INS_NOP || insns[i].address <= ENDBR_SIZE);
	}
	cs_free(insns, count);
	cs_close(&capstone);
}

const struct insn_site *insn_site_of(const struct step *step, const struct facts *facts)
{
	for (size_t i = 0; i < facts->insn_count && step->insn; i++) {
		const struct insn_site *site = &facts->insns[i];

		if (site->kind == step->insn &&
		    (!*step->text || !strcmp(step->text, site->function)))
			return site;
	}
	return NULL;
}

struct step step_placed(const struct step *step, const struct facts *facts)
{
	const struct insn_site *site = insn_site_of(step, facts);
	struct step placed = *step;

	if (!site)
		return placed;
	snprintf(placed.text, sizeof(placed.text), "%s", site->function);
	if (step->op == OP_DEFINE)
		placed.offset = site->offset;
	else
		placed.attr.probe_offset = site->offset;
	return placed;
}
