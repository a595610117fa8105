#include "harness/oracle/model/fetch_value.h"

#include <errno.h>

#include "harness/program/encode.h"
#include "harness/program/fields.h"

/* Stands for the address of the struct pt_regs that a system call's function is given. */
#define PT_REGS 0xdead000000000000ULL
#define PT_REGS_WORDS 21
#define PT_REGS_AX 80
#define PT_REGS_DI 112

#define LOWEST_MAPPING 0x400000

/* The most that a uprobe replaces. */
#define PROBED_BYTES 16

struct fetcher {
	const struct model *model;
	const struct source *source;
	const struct hit *hit;
	struct entry *entry;
	size_t end; /* of the strings so far; 0 once that is unknown */
};

static bool user_register_at(const struct hit *hit, uint64_t offset, uint64_t *value)
{
	static const int numbers[PT_REGS_WORDS] = {
		PERF_REG_X86_R15, PERF_REG_X86_R14, PERF_REG_X86_R13,	PERF_REG_X86_R12,
		PERF_REG_X86_BP,  PERF_REG_X86_BX,  PERF_REG_X86_R11,	PERF_REG_X86_R10,
		PERF_REG_X86_R9,  PERF_REG_X86_R8,  PERF_REG_X86_AX,	PERF_REG_X86_CX,
		PERF_REG_X86_DX,  PERF_REG_X86_SI,  PERF_REG_X86_DI,	NONE,
		PERF_REG_X86_IP,  PERF_REG_X86_CS,  PERF_REG_X86_FLAGS, PERF_REG_X86_SP,
		PERF_REG_X86_SS,
	};

	return offset / 8 < PT_REGS_WORDS && numbers[offset / 8] != NONE &&
	       hit_register(hit, numbers[offset / 8], value);
}

static bool code_is_intact(const struct model *model, uint64_t offset)
{
	for_each_event(event, model) {
		if (event->source.kind == SOURCE_OTHER && source_is_uprobe(&event->source))
			return false;
	}
	return offset / TARGET_SLOT < TARGET_PUSH || offset % (TARGET_SLOT / 2) >= PROBED_BYTES;
}

static bool load_byte(const struct fetcher *fetcher, uint64_t address, uint8_t *byte)
{
	const struct hit *hit = fetcher->hit;
	uint64_t in_code = address - TARGET_BASE(hit->copy), word;

	if (target_is_i386(hit->target))
		return false;
	if (in_code < GUEST_PAGE) {
		*byte = code_page_of(fetcher->model->facts)[in_code];
		return code_is_intact(fetcher->model, in_code);
	}
	if (!user_register_at(hit, address - PT_REGS, &word) &&
	    !hit_stack_word(hit, address & ~7ULL, &word))
		return false;
	*byte = word >> 8 * (address % 8);
	return true;
}

static bool load(const struct fetcher *fetcher, uint64_t address, size_t size, uint64_t *value)
{
	*value = 0;
	for (size_t i = 0; i < size; i++) {
		if (!load_byte(fetcher, address + i, (uint8_t *)value + i))
			return false;
	}
	return true;
}

/* Follows process_fetch_insn() of trace_kprobe.c, on a system call's function. */
static bool kernel_value(const struct fetcher *fetcher, const struct fetch_arg *arg,
			 uint64_t *value)
{
	bool is_reg = arg->op == FETCH_OP_REG, on_return = fetcher->source->on_return;

	*value = -EINVAL;
	if (arg->op == FETCH_OP_RETVAL || (is_reg && arg->operand == PT_REGS_AX))
		return on_return && fetcher->hit->target == TARGET_GETPRIORITY;
	*value = PT_REGS;
	return arg->deref_count && !fetcher->source->offset &&
	       (arg->op == FETCH_OP_ARG ? !arg->operand :
					  is_reg && arg->operand == PT_REGS_DI && !on_return);
}

/* Follows process_fetch_insn() of trace_uprobe.c. */
static bool user_value(const struct fetcher *fetcher, const struct fetch_arg *arg, uint64_t *value)
{
	const struct hit *hit = fetcher->hit;

	switch (arg->op) {
	case FETCH_OP_REG:
		return user_register_at(hit, arg->operand, value);
	case FETCH_OP_RETVAL:
		return hit_register(hit, PERF_REG_X86_AX, value);
	case FETCH_OP_STACKP:
		return hit_register(hit, PERF_REG_X86_SP, value);
	case FETCH_OP_STACK:
		return load(fetcher, hit->user_sp + 8 * (uint64_t)(uint32_t)arg->operand, 8, value);
	case FETCH_OP_FOFFS:
		*value = target_address(hit->target, hit->copy) - target_offset(hit->target) +
			 arg->operand;
		return true;
	default:
		return false;
	}
}

/* The value, or with any "+N()" the address that the last of them names. */
static bool locate(const struct fetcher *fetcher, const struct fetch_arg *arg, uint64_t *value)
{
	*value = arg->operand;
	if (arg->op != FETCH_OP_IMM &&
	    !(fetcher->source->is_kprobe ? kernel_value : user_value)(fetcher, arg, value))
		return false;
	for (unsigned int i = 0; i < arg->deref_count; i++) {
		if (i && !load(fetcher, *value, 8, value))
			return false;
		*value += arg->offsets[i];
	}
	/* "+u" and "ustring" cannot read the kernel's memory. */
	return !(arg->reads_user && arg->deref_count && *value - PT_REGS < GUEST_PAGE) &&
	       (!arg->reads_user || arg->deref_count < 2 || !fetcher->source->is_kprobe);
}

static void put_string(struct fetcher *fetcher, size_t offset, const char *string, size_t size)
{
	if (!fetcher->end)
		return;
	entry_put(fetcher->entry, offset, 4, size << 16 | fetcher->end);
	for (size_t i = 0; i < size; i++)
		entry_put(fetcher->entry, fetcher->end++, 1, i + 1 < size ? string[i] : 0);
}

/* Follows fetch_store_string(). A string that cannot be read has no length. */
static void store_string_at(struct fetcher *fetcher, size_t offset, uint64_t address)
{
	uint8_t string[2 * TARGET_SLOT];

	if (address < LOWEST_MAPPING) {
		put_string(fetcher, offset, "", 0);
		return;
	}
	for (size_t i = 0; i < sizeof(string) && load_byte(fetcher, address + i, &string[i]); i++) {
		if (!string[i]) {
			put_string(fetcher, offset, (const char *)string, i + 1);
			return;
		}
	}
	fetcher->end = 0;
}

static void store_strings(struct fetcher *fetcher, const struct fetch_arg *arg, size_t offset)
{
	const char *comm = fetcher->model->tasks[fetcher->hit->actor].comm;
	uint64_t address = 0, element;

	if (arg->op == FETCH_OP_COMM)
		put_string(fetcher, offset, comm, strlen(comm) + 1);
	else if (arg->op == FETCH_OP_DATA && fetcher->source->is_kprobe)
		put_string(fetcher, offset, arg->data, arg->operand + 1);
	else if (arg->is_symstr || !locate(fetcher, arg, &address))
		fetcher->end = 0;
	else if (!arg->count)
		store_string_at(fetcher, offset, address);
	for (size_t i = 0; i < arg->count && fetcher->end; i++) {
		if (load(fetcher, address + 8 * i, 8, &element))
			store_string_at(fetcher, offset + i * arg->size, element);
		else
			fetcher->end = 0;
	}
}

/* Follows process_fetch_insn_bottom() and fetch_apply_bitfield(). */
static void store_numbers(struct fetcher *fetcher, const struct fetch_arg *arg, size_t offset)
{
	uint64_t place, value;

	if (!locate(fetcher, arg, &place))
		return;
	for (size_t i = 0; i < MAX(arg->count, 1); i++) {
		value = place;
		if (arg->deref_count && !load(fetcher, place + i * arg->size, arg->size, &value))
			continue;
		if (arg->bit_width)
			value = value >> arg->bit_offset & ~0ULL >> (64 - arg->bit_width);
		entry_put(fetcher->entry, offset + i * arg->size, arg->size, value);
	}
}

void store_trace_args(const struct model *model, const struct source *source, const struct hit *hit,
		      struct entry *entry)
{
	struct fetcher fetcher = { .model = model, .source = source, .hit = hit, .entry = entry };
	size_t offset = entry->size;
	struct fetch fetch;

	source_fetch(source, &fetch);
	for (unsigned int i = 0; i < fetch.count; i++)
		entry->size += (size_t)fetch.args[i].size * MAX(fetch.args[i].count, 1);
	fetcher.end = fetch.is_lost ? 0 : entry->size;
	for (const struct fetch_arg *arg = fetch.args; arg < fetch.args + fetch.count; arg++) {
		(arg->kind == TRACED_DATA_LOC ? store_strings : store_numbers)(&fetcher, arg,
									       offset);
		offset += (size_t)arg->size * MAX(arg->count, 1);
	}
	entry->size = fetcher.end;
}
