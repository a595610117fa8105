#include "harness/program/bpf.h"

#include <errno.h>

#include "harness/base/util.h"

/* R6 holds the context, R7 the program's struct bpf_state and R8 the number of this run. */
#define STATE(member) offsetof(struct bpf_state, member)

/* Offsets in the contexts: struct pt_regs, bpf_perf_event_data and a syscall tracepoint's. */
enum {
	REGS_DI = 112,
	REGS_IP = 128,
	CONTEXT_PERIOD = 168,
	CONTEXT_ADDR = 176,
	TRACE_FIRST = 8
};

/* On a program's stack: a buffer for helpers, and the text that they copy to it, "perf". */
#define BUFFER (-24)
#define SOURCE (-32)
#define SOURCE_TEXT 0x66726570

static void emit(struct bpf_code *code, int opcode, int to, int from, int offset, int32_t value)
{
	code->insns[code->count++] = (struct bpf_insn){ opcode, to, from, offset, value };
}

static void explain(struct bpf_code *code, const char *comment)
{
	code->comments[code->count] = comment;
}

static void move(struct bpf_code *code, int to, int from)
{
	emit(code, BPF_ALU64 | BPF_MOV | BPF_X, to, from, 0, 0);
}

static void set(struct bpf_code *code, int to, int32_t value)
{
	emit(code, BPF_ALU64 | BPF_MOV | BPF_K, to, 0, 0, value);
}

static void set_wide(struct bpf_code *code, int to, int meaning, int32_t low, int32_t high)
{
	emit(code, BPF_LD | BPF_IMM | BPF_DW, to, meaning, 0, low);
	emit(code, 0, 0, 0, 0, high);
}

static void add(struct bpf_code *code, int to, int32_t value)
{
	emit(code, BPF_ALU64 | BPF_ADD, to, 0, 0, value);
}

static void point(struct bpf_code *code, int to, int base, int offset)
{
	move(code, to, base);
	add(code, to, offset);
}

static void load(struct bpf_code *code, int to, int base, int offset)
{
	emit(code, BPF_LDX | BPF_MEM | BPF_DW, to, base, offset, 0);
}

static void store(struct bpf_code *code, int base, int offset, int from)
{
	emit(code, BPF_STX | BPF_MEM | BPF_DW, base, from, offset, 0);
}

static void call(struct bpf_code *code, enum bpf_func_id helper)
{
	emit(code, BPF_JMP | BPF_CALL, 0, 0, 0, helper);
}

static void keep(struct bpf_code *code, int member, int base, int offset)
{
	load(code, BPF_REG_1, base, offset);
	store(code, BPF_REG_7, member, BPF_REG_1);
}

static void read_context(struct bpf_code *code, enum prog_type type)
{
	if (type == PROG_RAW_TRACEPOINT) {
		explain(code, "state->addr = ctx->args[0]");
		keep(code, STATE(addr), BPF_REG_6, 0);
		return;
	}
	if (type == PROG_TRACEPOINT) {
		explain(code, "state->addr = the tracepoint's first field");
		emit(code, BPF_LDX | BPF_MEM | BPF_W, BPF_REG_1, BPF_REG_6, TRACE_FIRST, 0);
		store(code, BPF_REG_7, STATE(addr), BPF_REG_1);
		return;
	}
	explain(code, "state->ip = ctx->ip");
	keep(code, STATE(ip), BPF_REG_6, REGS_IP);
	explain(code, type == PROG_KPROBE ? "state->addr = ctx->di" : "state->addr = ctx->addr");
	keep(code, STATE(addr), BPF_REG_6, type == PROG_KPROBE ? REGS_DI : CONTEXT_ADDR);
	if (type == PROG_PERF_EVENT) {
		explain(code, "state->period = ctx->sample_period");
		keep(code, STATE(period), BPF_REG_6, CONTEXT_PERIOD);
	}
}

static void read_cookie(struct bpf_code *code)
{
	explain(code, "state->cookie = bpf_get_attach_cookie(ctx)");
	move(code, BPF_REG_1, BPF_REG_6);
	call(code, BPF_FUNC_get_attach_cookie);
	store(code, BPF_REG_7, STATE(cookie), BPF_REG_0);
}

static void take_stacks(struct bpf_code *code)
{
	explain(code, "state->stack_size = bpf_get_stack(ctx, &state->stack_top, 8, USER_STACK)");
	move(code, BPF_REG_1, BPF_REG_6);
	point(code, BPF_REG_2, BPF_REG_7, STATE(stack_top));
	set(code, BPF_REG_3, sizeof(uint64_t));
	set(code, BPF_REG_4, BPF_F_USER_STACK);
	call(code, BPF_FUNC_get_stack);
	store(code, BPF_REG_7, STATE(stack_size), BPF_REG_0);
	explain(code, "bpf_get_stackid(ctx, stacks, REUSE_STACKID)");
	move(code, BPF_REG_1, BPF_REG_6);
	set_wide(code, BPF_REG_2, BPF_PSEUDO_MAP_FD, MAP_STACKS, 0);
	set(code, BPF_REG_3, BPF_F_REUSE_STACKID);
	call(code, BPF_FUNC_get_stackid);
}

static void write_output(struct bpf_code *code)
{
	explain(code, "state->output_result = bpf_perf_event_output(ctx, events, 0, {magic, run})");
	set_wide(code, BPF_REG_1, 0, (uint32_t)BPF_OUTPUT_MAGIC, BPF_OUTPUT_MAGIC >> 32);
	store(code, BPF_REG_10, -16, BPF_REG_1);
	store(code, BPF_REG_10, -8, BPF_REG_8);
	move(code, BPF_REG_1, BPF_REG_6);
	set_wide(code, BPF_REG_2, BPF_PSEUDO_MAP_FD, MAP_EVENTS, 0);
	set(code, BPF_REG_3, SLOT_OUTPUT);
	point(code, BPF_REG_4, BPF_REG_10, -16);
	set(code, BPF_REG_5, 16);
	call(code, BPF_FUNC_perf_event_output);
	store(code, BPF_REG_7, STATE(output_result), BPF_REG_0);
}

static void read_counter(struct bpf_code *code, bool with_times)
{
	explain(code, with_times ? "state->read_result = bpf_perf_event_read_value(events, 1, "
				   "&state->counter, 24)" :
				   "state->plain_counter = bpf_perf_event_read(events, 1)");
	set_wide(code, BPF_REG_1, BPF_PSEUDO_MAP_FD, MAP_EVENTS, 0);
	set(code, BPF_REG_2, SLOT_COUNTER);
	if (with_times) {
		point(code, BPF_REG_3, BPF_REG_7, STATE(counter));
		set(code, BPF_REG_4, sizeof(struct bpf_perf_event_value));
	}
	call(code, with_times ? BPF_FUNC_perf_event_read_value : BPF_FUNC_perf_event_read);
	store(code, BPF_REG_7, with_times ? STATE(read_result) : STATE(plain_counter), BPF_REG_0);
}

static void read_sample_data(struct bpf_code *code, const struct facts *facts)
{
	explain(code, "data = bpf_cast_to_kern_ctx(ctx)->data");
	move(code, BPF_REG_1, BPF_REG_6);
	emit(code, BPF_JMP | BPF_CALL, 0, BPF_PSEUDO_KFUNC_CALL, 0, facts->cast_kfunc);
	load(code, BPF_REG_0, BPF_REG_0, sizeof(void *));
	explain(code, "state->data_ip = data->ip");
	keep(code, STATE(data_ip), BPF_REG_0, facts->data_ip_offset);
	explain(code, "state->data_addr = data->addr");
	keep(code, STATE(data_addr), BPF_REG_0, facts->data_addr_offset);
}

/* The two kfuncs take the context from Linux 7.0 on, and nothing before. */
static void use_session(struct bpf_code *code, const struct step *step, const struct facts *facts)
{
	explain(code, "is_return = bpf_session_is_return(ctx)");
	move(code, BPF_REG_1, BPF_REG_6);
	emit(code, BPF_JMP | BPF_CALL, 0, BPF_PSEUDO_KFUNC_CALL, 0, facts->is_return_kfunc);
	move(code, BPF_REG_9, BPF_REG_0);
	emit(code, BPF_ALU64 | BPF_AND | BPF_K, BPF_REG_9, 0, 0, 0xff);
	explain(code, "cookie = bpf_session_cookie(ctx)");
	move(code, BPF_REG_1, BPF_REG_6);
	emit(code, BPF_JMP | BPF_CALL, 0, BPF_PSEUDO_KFUNC_CALL, 0, facts->cookie_kfunc);
	explain(code, "state->period = is_return ? *cookie : 0; if (!is_return) *cookie = run + N");
	load(code, BPF_REG_1, BPF_REG_0, 0);
	emit(code, BPF_JMP | BPF_JNE | BPF_K, BPF_REG_9, 0, 4, 0);
	point(code, BPF_REG_1, BPF_REG_8, SESSION_COOKIE(step->prog, 0));
	store(code, BPF_REG_0, 0, BPF_REG_1);
	set(code, BPF_REG_1, 0);
	store(code, BPF_REG_7, STATE(session), BPF_REG_1);
}

/* Code for an older kernel loads on any, so a backport does no harm and needs no probe. */
static bool is_older(const struct facts *facts, unsigned int version)
{
	return facts->version && facts->version < version;
}

/* The guests that older findings hold have no room for the checks. */
bool bpf_checks_helpers(const struct step *step, const struct facts *facts)
{
	return step->does & (DOES_HELPERS | DOES_MISTAKES) && !(step->does & DOES_SAMPLE_DATA) &&
	       facts->bpf_insns >= BPF_MAX_INSNS;
}

/* Notes that @check has failed, unless R0 stands in @relation to @value. */
static void require(struct bpf_code *code, enum helper_check check, int relation, int32_t value)
{
	if (!code->checks_helpers)
		return;
	emit(code, BPF_JMP | relation | BPF_K, BPF_REG_0, 0, 1, value);
	emit(code, BPF_ST | BPF_MEM | BPF_DW, BPF_REG_7, 0, STATE(wrong_helper), check);
}

static void put_on_stack(struct bpf_code *code, int offset, int32_t value)
{
	if (code->checks_helpers)
		emit(code, BPF_ST | BPF_MEM | BPF_DW, BPF_REG_10, 0, offset, value);
}

static void require_buffer(struct bpf_code *code, enum helper_check check, int32_t value)
{
	if (code->checks_helpers)
		load(code, BPF_REG_0, BPF_REG_10, BUFFER);
	require(code, check, BPF_JEQ, value);
}

/* Has @helper copy a string from the kernel's stack. One that fails must clear the buffer. */
static void copy_text(struct bpf_code *code, enum bpf_func_id helper, enum helper_check check,
		      int result)
{
	put_on_stack(code, BUFFER, result < 0);
	point(code, BPF_REG_1, BPF_REG_10, BUFFER);
	set(code, BPF_REG_2, 8);
	if (code->checks_helpers)
		point(code, BPF_REG_3, BPF_REG_10, SOURCE);
	else
		move(code, BPF_REG_3, BPF_REG_7);
	call(code, helper);
	require(code, check, BPF_JEQ, result);
	require_buffer(code, check, result < 0 ? 0 : SOURCE_TEXT);
}

static void keep_result(struct bpf_code *code, enum bpf_func_id helper)
{
	call(code, helper);
	if (code->checks_helpers)
		store(code, BPF_REG_7, STATE(helper_result), BPF_REG_0);
}

static void call_helpers(struct bpf_code *code, const struct step *step, const struct facts *facts)
{
	explain(code, "call the helpers of tracing programs; a wrong result sets state->data_ip");
	put_on_stack(code, SOURCE, SOURCE_TEXT);
	copy_text(code, BPF_FUNC_probe_read_kernel, HELPER_READ_KERNEL, 0);
	copy_text(code, BPF_FUNC_probe_read_kernel_str, HELPER_READ_KERNEL_STR, sizeof("perf"));
	copy_text(code, step->sleepable ? BPF_FUNC_copy_from_user : BPF_FUNC_probe_read_user,
		  HELPER_READ_USER, -EFAULT);
	copy_text(code, BPF_FUNC_probe_read_user_str, HELPER_READ_USER_STR, -EFAULT);
	if (!step->sleepable) {
		copy_text(code, BPF_FUNC_probe_read, HELPER_READ, 0);
		copy_text(code, BPF_FUNC_probe_read_str, HELPER_READ_STR, sizeof("perf"));
	}
	set(code, BPF_REG_1, 0); /* the signal that is checked and never sent */
	call(code, step->prog % 2 ? BPF_FUNC_send_signal : BPF_FUNC_send_signal_thread);
	call(code, BPF_FUNC_get_current_task);
	move(code, BPF_REG_1, BPF_REG_6);
	if (step->prog_type == PROG_KPROBE) {
		if (!is_older(facts, KERNEL_VERSION(5, 15)))
			keep_result(code, BPF_FUNC_get_func_ip);
	} else if (step->prog_type == PROG_PERF_EVENT) {
		point(code, BPF_REG_2, BPF_REG_10, BUFFER);
		set(code, BPF_REG_3, sizeof(struct bpf_perf_event_value));
		keep_result(code, BPF_FUNC_perf_prog_read_value);
		move(code, BPF_REG_1, BPF_REG_6);
		point(code, BPF_REG_2, BPF_REG_10, BUFFER);
		set(code, BPF_REG_3, 24);
		set(code, BPF_REG_4, 0);
		call(code, BPF_FUNC_read_branch_records);
		if (!facts->has[FEATURE_HARDWARE] && !is_older(facts, KERNEL_VERSION(6, 1)))
			require(code, HELPER_BRANCH_RECORDS, BPF_JEQ, -ENOENT);
	}
}

static void misuse_array(struct bpf_code *code, int32_t index, int error)
{
	set_wide(code, BPF_REG_1, BPF_PSEUDO_MAP_FD, MAP_EVENTS, 0);
	set(code, BPF_REG_2, index);
	call(code, BPF_FUNC_perf_event_read);
	require(code, HELPER_EVENT_READ, BPF_JEQ, -error);
	move(code, BPF_REG_1, BPF_REG_6);
	set_wide(code, BPF_REG_2, BPF_PSEUDO_MAP_FD, MAP_EVENTS, 0);
	set(code, BPF_REG_3, index);
	move(code, BPF_REG_4, BPF_REG_7);
	set(code, BPF_REG_5, 8);
	call(code, BPF_FUNC_perf_event_output);
	require(code, HELPER_EVENT_OUTPUT, BPF_JEQ, -error);
}

static void read_null(struct bpf_code *code, enum bpf_func_id helper, enum helper_check check)
{
	put_on_stack(code, BUFFER, 1);
	point(code, BPF_REG_1, BPF_REG_10, BUFFER);
	set(code, BPF_REG_2, 8);
	set(code, BPF_REG_3, 0);
	call(code, helper);
	require(code, check, BPF_JSLT, 0);
	require_buffer(code, check, 0);
}

/* Each call must fail, so it writes no record and sends no signal. */
static void make_mistakes(struct bpf_code *code, const struct step *step)
{
	explain(code, "read from NULL; a wrong result of this or what follows sets state->data_ip");
	read_null(code, BPF_FUNC_probe_read_kernel, HELPER_READ_KERNEL);
	read_null(code, BPF_FUNC_probe_read_kernel_str, HELPER_READ_KERNEL_STR);
	read_null(code, BPF_FUNC_probe_read_user_str, HELPER_READ_USER_STR);
	explain(code, "send a signal that does not exist");
	set(code, BPF_REG_1, 65);
	call(code, BPF_FUNC_send_signal);
	require(code, HELPER_SEND_SIGNAL, BPF_JSLT, 0);
	if (step->sleepable)
		return;
	explain(code, "use the event array past its end, and with unknown flags");
	misuse_array(code, SLOT_COUNT, E2BIG);
	misuse_array(code, -1, EINVAL);
}

static void count_run(struct bpf_code *code, const struct facts *facts)
{
	bool can_fetch = !is_older(facts, KERNEL_VERSION(5, 12));

	explain(code, can_fetch ? "run = atomic_fetch_add(&state->runs, 1) + 1" :
				  "atomic_add(&state->runs, 1); run = state->runs");
	set(code, BPF_REG_8, 1);
	emit(code, BPF_STX | BPF_ATOMIC | BPF_DW, BPF_REG_7, BPF_REG_8, STATE(runs),
	     BPF_ADD | (can_fetch ? BPF_FETCH : 0));
	if (can_fetch)
		add(code, BPF_REG_8, 1);
	else
		load(code, BPF_REG_8, BPF_REG_7, STATE(runs));
}

void bpf_assemble(const struct step *step, const struct facts *facts, struct bpf_code *code)
{
	*code = (struct bpf_code){ .checks_helpers = bpf_checks_helpers(step, facts) };
	explain(code, "state = this program's slot in the array");
	move(code, BPF_REG_6, BPF_REG_1);
	set_wide(code, BPF_REG_7, BPF_PSEUDO_MAP_VALUE, MAP_STATE,
		 step->prog * sizeof(struct bpf_state));
	count_run(code, facts);

	if (step->does & DOES_CONTEXT)
		read_context(code, step->prog_type);
	if (step->does & DOES_COOKIE)
		read_cookie(code);
	if (step->does & DOES_SESSION)
		use_session(code, step, facts);
	if (step->does & DOES_STACK)
		take_stacks(code);
	if (step->does & DOES_OUTPUT)
		write_output(code);
	if (step->does & DOES_READ_VALUE)
		read_counter(code, true);
	if (step->does & DOES_READ)
		read_counter(code, false);
	if (step->does & DOES_SAMPLE_DATA)
		read_sample_data(code, facts);
	if (step->does & DOES_HELPERS)
		call_helpers(code, step, facts);
	if (step->does & DOES_MISTAKES)
		make_mistakes(code, step);

	if (step->verdict == VERDICT_ODD) {
		explain(code, "return run & 1");
		move(code, BPF_REG_0, BPF_REG_8);
		emit(code, BPF_ALU64 | BPF_AND | BPF_K, BPF_REG_0, 0, 0, 1);
	} else {
		explain(code, step->verdict == VERDICT_KEEP ? "return 1" : "return 0");
		set(code, BPF_REG_0, step->verdict == VERDICT_KEEP);
	}
	emit(code, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
}
