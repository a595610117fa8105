/*
 * The perf_event ABI of Linux 7.3, stated here so that the age of the build host's headers does
 * not matter. Each list makes both the constants and the names that programs use for them.
 */
#ifndef PERFIDY_PROGRAM_ABI_H
#define PERFIDY_PROGRAM_ABI_H

#include <stdint.h>

/* clang-format off */
#define PERF_TYPES(X) \
	X(PERF_TYPE_HARDWARE, 0) X(PERF_TYPE_SOFTWARE, 1) X(PERF_TYPE_TRACEPOINT, 2) \
	X(PERF_TYPE_HW_CACHE, 3) X(PERF_TYPE_RAW, 4) X(PERF_TYPE_BREAKPOINT, 5)

#define PERF_HARDWARE_EVENTS(X) \
	X(PERF_COUNT_HW_CPU_CYCLES, 0) X(PERF_COUNT_HW_INSTRUCTIONS, 1) \
	X(PERF_COUNT_HW_CACHE_REFERENCES, 2) X(PERF_COUNT_HW_CACHE_MISSES, 3) \
	X(PERF_COUNT_HW_BRANCH_INSTRUCTIONS, 4) X(PERF_COUNT_HW_BRANCH_MISSES, 5) \
	X(PERF_COUNT_HW_BUS_CYCLES, 6) X(PERF_COUNT_HW_STALLED_CYCLES_FRONTEND, 7) \
	X(PERF_COUNT_HW_STALLED_CYCLES_BACKEND, 8) X(PERF_COUNT_HW_REF_CPU_CYCLES, 9)

#define PERF_SOFTWARE_EVENTS(X) \
	X(PERF_COUNT_SW_CPU_CLOCK, 0) X(PERF_COUNT_SW_TASK_CLOCK, 1) \
	X(PERF_COUNT_SW_PAGE_FAULTS, 2) X(PERF_COUNT_SW_CONTEXT_SWITCHES, 3) \
	X(PERF_COUNT_SW_CPU_MIGRATIONS, 4) X(PERF_COUNT_SW_PAGE_FAULTS_MIN, 5) \
	X(PERF_COUNT_SW_PAGE_FAULTS_MAJ, 6) X(PERF_COUNT_SW_ALIGNMENT_FAULTS, 7) \
	X(PERF_COUNT_SW_EMULATION_FAULTS, 8) X(PERF_COUNT_SW_DUMMY, 9) \
	X(PERF_COUNT_SW_BPF_OUTPUT, 10) X(PERF_COUNT_SW_CGROUP_SWITCHES, 11)

#define PERF_SAMPLE_BITS(X) \
	X(PERF_SAMPLE_IP, 1 << 0) X(PERF_SAMPLE_TID, 1 << 1) X(PERF_SAMPLE_TIME, 1 << 2) \
	X(PERF_SAMPLE_ADDR, 1 << 3) X(PERF_SAMPLE_READ, 1 << 4) X(PERF_SAMPLE_CALLCHAIN, 1 << 5) \
	X(PERF_SAMPLE_ID, 1 << 6) X(PERF_SAMPLE_CPU, 1 << 7) X(PERF_SAMPLE_PERIOD, 1 << 8) \
	X(PERF_SAMPLE_STREAM_ID, 1 << 9) X(PERF_SAMPLE_RAW, 1 << 10) \
	X(PERF_SAMPLE_BRANCH_STACK, 1 << 11) X(PERF_SAMPLE_REGS_USER, 1 << 12) \
	X(PERF_SAMPLE_STACK_USER, 1 << 13) X(PERF_SAMPLE_WEIGHT, 1 << 14) \
	X(PERF_SAMPLE_DATA_SRC, 1 << 15) X(PERF_SAMPLE_IDENTIFIER, 1 << 16) \
	X(PERF_SAMPLE_TRANSACTION, 1 << 17) X(PERF_SAMPLE_REGS_INTR, 1 << 18) \
	X(PERF_SAMPLE_PHYS_ADDR, 1 << 19) X(PERF_SAMPLE_AUX, 1 << 20) \
	X(PERF_SAMPLE_CGROUP, 1 << 21) X(PERF_SAMPLE_DATA_PAGE_SIZE, 1 << 22) \
	X(PERF_SAMPLE_CODE_PAGE_SIZE, 1 << 23) X(PERF_SAMPLE_WEIGHT_STRUCT, 1 << 24)

#define PERF_FORMAT_BITS(X) \
	X(PERF_FORMAT_TOTAL_TIME_ENABLED, 1) X(PERF_FORMAT_TOTAL_TIME_RUNNING, 2) \
	X(PERF_FORMAT_ID, 4) X(PERF_FORMAT_GROUP, 8) X(PERF_FORMAT_LOST, 16)

#define PERF_BRANCH_BITS(X) \
	X(PERF_SAMPLE_BRANCH_USER, 1 << 0) X(PERF_SAMPLE_BRANCH_KERNEL, 1 << 1) \
	X(PERF_SAMPLE_BRANCH_HV, 1 << 2) X(PERF_SAMPLE_BRANCH_ANY, 1 << 3) \
	X(PERF_SAMPLE_BRANCH_ANY_CALL, 1 << 4) X(PERF_SAMPLE_BRANCH_ANY_RETURN, 1 << 5) \
	X(PERF_SAMPLE_BRANCH_IND_CALL, 1 << 6) X(PERF_SAMPLE_BRANCH_ABORT_TX, 1 << 7) \
	X(PERF_SAMPLE_BRANCH_IN_TX, 1 << 8) X(PERF_SAMPLE_BRANCH_NO_TX, 1 << 9) \
	X(PERF_SAMPLE_BRANCH_COND, 1 << 10) X(PERF_SAMPLE_BRANCH_CALL_STACK, 1 << 11) \
	X(PERF_SAMPLE_BRANCH_IND_JUMP, 1 << 12) X(PERF_SAMPLE_BRANCH_CALL, 1 << 13) \
	X(PERF_SAMPLE_BRANCH_NO_FLAGS, 1 << 14) X(PERF_SAMPLE_BRANCH_NO_CYCLES, 1 << 15) \
	X(PERF_SAMPLE_BRANCH_TYPE_SAVE, 1 << 16) X(PERF_SAMPLE_BRANCH_HW_INDEX, 1 << 17) \
	X(PERF_SAMPLE_BRANCH_PRIV_SAVE, 1 << 18) X(PERF_SAMPLE_BRANCH_COUNTERS, 1 << 19)

#define PERF_OPEN_FLAGS(X) \
	X(PERF_FLAG_FD_NO_GROUP, 1) X(PERF_FLAG_FD_OUTPUT, 2) X(PERF_FLAG_PID_CGROUP, 4) \
	X(PERF_FLAG_FD_CLOEXEC, 8)

#define PERF_ATTR_SIZES(X) \
	X(PERF_ATTR_SIZE_VER0, 64) X(PERF_ATTR_SIZE_VER1, 72) X(PERF_ATTR_SIZE_VER2, 80) \
	X(PERF_ATTR_SIZE_VER3, 96) X(PERF_ATTR_SIZE_VER4, 104) X(PERF_ATTR_SIZE_VER5, 112) \
	X(PERF_ATTR_SIZE_VER6, 120) X(PERF_ATTR_SIZE_VER7, 128) X(PERF_ATTR_SIZE_VER8, 136) \
	X(PERF_ATTR_SIZE_VER9, 144) X(PERF_ATTR_SIZE_VER10, 176)

#define BREAKPOINT_TYPES(X) \
	X(HW_BREAKPOINT_R, 1) X(HW_BREAKPOINT_W, 2) X(HW_BREAKPOINT_RW, 3) X(HW_BREAKPOINT_X, 4)

#define PERF_RECORDS(X) \
	X(PERF_RECORD_MMAP, 1) X(PERF_RECORD_LOST, 2) X(PERF_RECORD_COMM, 3) \
	X(PERF_RECORD_EXIT, 4) X(PERF_RECORD_THROTTLE, 5) X(PERF_RECORD_UNTHROTTLE, 6) \
	X(PERF_RECORD_FORK, 7) X(PERF_RECORD_READ, 8) X(PERF_RECORD_SAMPLE, 9) \
	X(PERF_RECORD_MMAP2, 10) X(PERF_RECORD_AUX, 11) X(PERF_RECORD_ITRACE_START, 12) \
	X(PERF_RECORD_LOST_SAMPLES, 13) X(PERF_RECORD_SWITCH, 14) \
	X(PERF_RECORD_SWITCH_CPU_WIDE, 15) X(PERF_RECORD_NAMESPACES, 16) \
	X(PERF_RECORD_KSYMBOL, 17) X(PERF_RECORD_BPF_EVENT, 18) X(PERF_RECORD_CGROUP, 19) \
	X(PERF_RECORD_TEXT_POKE, 20) X(PERF_RECORD_AUX_OUTPUT_HW_ID, 21) \
	X(PERF_RECORD_CALLCHAIN_DEFERRED, 22)

#define PERF_REGISTERS(X) \
	X(PERF_REG_X86_AX, 0) X(PERF_REG_X86_BX, 1) X(PERF_REG_X86_CX, 2) X(PERF_REG_X86_DX, 3) \
	X(PERF_REG_X86_SI, 4) X(PERF_REG_X86_DI, 5) X(PERF_REG_X86_BP, 6) X(PERF_REG_X86_SP, 7) \
	X(PERF_REG_X86_IP, 8) X(PERF_REG_X86_FLAGS, 9) X(PERF_REG_X86_CS, 10) \
	X(PERF_REG_X86_SS, 11) X(PERF_REG_X86_R8, 16) X(PERF_REG_X86_R9, 17) \
	X(PERF_REG_X86_R10, 18) X(PERF_REG_X86_R11, 19) X(PERF_REG_X86_R12, 20) \
	X(PERF_REG_X86_R13, 21) X(PERF_REG_X86_R14, 22) X(PERF_REG_X86_R15, 23)

/* The word of flags in the attr, from bit 0 up: name and width. */
#define ATTR_FLAGS(X) \
	X(disabled, 1) X(inherit, 1) X(pinned, 1) X(exclusive, 1) X(exclude_user, 1) \
	X(exclude_kernel, 1) X(exclude_hv, 1) X(exclude_idle, 1) X(mmap, 1) X(comm, 1) X(freq, 1) \
	X(inherit_stat, 1) X(enable_on_exec, 1) X(task, 1) X(watermark, 1) X(precise_ip, 2) \
	X(mmap_data, 1) X(sample_id_all, 1) X(exclude_host, 1) X(exclude_guest, 1) \
	X(exclude_callchain_kernel, 1) X(exclude_callchain_user, 1) X(mmap2, 1) X(comm_exec, 1) \
	X(use_clockid, 1) X(context_switch, 1) X(write_backward, 1) X(namespaces, 1) \
	X(ksymbol, 1) X(bpf_event, 1) X(aux_output, 1) X(cgroup, 1) X(text_poke, 1) \
	X(build_id, 1) X(inherit_thread, 1) X(remove_on_exec, 1) X(sigtrap, 1) \
	X(defer_callchain, 1) X(defer_output, 1)

/* The bits of aux_action, from bit 0 up. */
#define AUX_ACTIONS(X) X(aux_start_paused, 1) X(aux_pause, 1) X(aux_resume, 1)

#define ABI_CONSTANT(name, value) name = (value),
enum { PERF_TYPES(ABI_CONSTANT) };
enum { PERF_HARDWARE_EVENTS(ABI_CONSTANT) };
enum { PERF_SOFTWARE_EVENTS(ABI_CONSTANT) PERF_COUNT_SW_MAX };
enum { PERF_SAMPLE_BITS(ABI_CONSTANT) PERF_SAMPLE_MAX = 1 << 25 };
enum { PERF_FORMAT_BITS(ABI_CONSTANT) PERF_FORMAT_MAX = 32 };
enum { PERF_BRANCH_BITS(ABI_CONSTANT) };
enum { PERF_OPEN_FLAGS(ABI_CONSTANT) PERF_FLAG_ALL = 15 };
enum { PERF_ATTR_SIZES(ABI_CONSTANT) };
enum { BREAKPOINT_TYPES(ABI_CONSTANT) };
enum { PERF_RECORDS(ABI_CONSTANT) PERF_RECORD_MAX };
enum { PERF_REGISTERS(ABI_CONSTANT) PERF_REG_X86_MAX };
/* clang-format on */

#define PERF_REGS_VALID 0xff0fffULL
#define PERF_IOC_FLAG_GROUP 1
#define PERF_CONTEXT_KERNEL ((uint64_t)-128)
#define PERF_CONTEXT_USER ((uint64_t)-512)
#define PERF_CONTEXT_USER_DEFERRED ((uint64_t)-640)
#define PERF_RECORD_USER_TYPE_START 64 /* the kernel leaves the types from here on to tools */
#define PERF_RECORD_MISC_KERNEL 1
#define PERF_RECORD_MISC_USER 2
#define PERF_RECORD_MISC_MMAP_DATA (1 << 13)
#define PERF_RECORD_MISC_COMM_EXEC (1 << 13)
#define PERF_RECORD_MISC_SWITCH_OUT (1 << 13)
#define PERF_RECORD_MISC_EXACT_IP (1 << 14)
#define PERF_RECORD_MISC_MMAP_BUILD_ID (1 << 14)

/* Offsets in struct perf_event_mmap_page. */
enum control_field {
	CONTROL_LOCK = 8,
	CONTROL_DATA_HEAD = 1024,
	CONTROL_DATA_TAIL = 1032,
	CONTROL_DATA_OFFSET = 1040,
	CONTROL_DATA_SIZE = 1048,
	CONTROL_AUX_HEAD = 1056,
	CONTROL_AUX_TAIL = 1064,
	CONTROL_AUX_OFFSET = 1072,
	CONTROL_AUX_SIZE = 1080,
};

#define ABI_BITFIELD(name, width) uint64_t name : (width);

/* struct perf_event_attr, and some words more for members that are newer than this file. */
struct event_attr {
	uint32_t type;
	uint32_t size;
	uint64_t config;
	union {
		uint64_t sample_period, sample_freq;
	};
	uint64_t sample_type;
	uint64_t read_format;
	ATTR_FLAGS(ABI_BITFIELD)
	uint64_t __reserved_1 : 24;
	union {
		uint32_t wakeup_events, wakeup_watermark;
	};
	uint32_t bp_type;
	union {
		uint64_t config1, bp_addr;
	};
	union {
		uint64_t config2, bp_len, probe_offset;
	};
	uint64_t branch_sample_type;
	uint64_t sample_regs_user;
	uint32_t sample_stack_user;
	int32_t clockid;
	uint64_t sample_regs_intr;
	uint32_t aux_watermark;
	uint16_t sample_max_stack;
	uint16_t __reserved_2;
	uint32_t aux_sample_size;
	union {
		uint32_t aux_action;
		struct {
			uint32_t aux_start_paused : 1, aux_pause : 1, aux_resume : 1;
			uint32_t __reserved_3 : 29;
		};
	};
	uint64_t sig_data;
	uint64_t config3;
	uint64_t config4;
	uint16_t sample_simd_regs_enabled;
	uint16_t sample_simd_pred_reg_qwords;
	uint16_t sample_simd_vec_reg_qwords;
	uint16_t __reserved_4;
	uint32_t sample_simd_pred_reg_intr;
	uint32_t sample_simd_pred_reg_user;
	uint64_t sample_simd_vec_reg_intr;
	uint64_t sample_simd_vec_reg_user;
	uint64_t word176, word184, word192, word200; /* by their offsets */
};

#endif
