/*
 * QEMU plugin: log the CPU time that QEMU takes, in seconds, from LAP_START to each LAP_END.
 *
 *   -plugin bench-stopwatch.so,out=FILE
 */
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "bench/limit/plain.h"
#include "harness/vm/plugin/versions.h"

static FILE *out;

static void on_lap(unsigned int vcpu, void *is_end)
{
	static double start;
	struct timespec time;
	double now;

	(void)vcpu;
	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
	now = (double)time.tv_sec + (double)time.tv_nsec / 1e9;
	if (is_end) {
		fprintf(out, "%.6f\n", now - start);
		fflush(out);
	}
	start = now;
}

static void on_translate(struct qemu_block *block)
{
	if ((int64_t)qemu_plugin_tb_vaddr(block) < 0) /* the kernel's */
		return;
	for (size_t i = 0; i < qemu_plugin_tb_n_insns(block); i++) {
		struct qemu_insn *insn = qemu_plugin_tb_get_insn(block, i);
		uint64_t code = 0;

		if (qemu_plugin_insn_size(insn) == sizeof(code))
			copy_insn_bytes(insn, (uint8_t *)&code, sizeof(code));
		if (code == LAP_START || code == LAP_END)
			qemu_plugin_register_vcpu_insn_exec_cb(insn, on_lap, NO_REGISTERS,
							       code == LAP_END ? insn : NULL);
	}
}

EXPORTED int qemu_plugin_install(uint64_t id, const struct qemu_info *info, int argc, char **argv)
{
	if (argc != 1 || strncmp(argv[0], "out=", 4) != 0)
		return -1;
	out = fopen(argv[0] + 4, "w");
	if (!out)
		return -1;
	versions_install(id, info, (struct translation_hooks){ .translate = on_translate });
	return 0;
}
