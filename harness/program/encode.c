#include "harness/program/encode.h"

#include <stdlib.h>
#include <string.h>

#include "harness/program/attr.h"
#include "harness/program/bpf.h"
#include "harness/program/debugreg.h"
#include "harness/program/insns.h"
#include "harness/program/target.h"

/* ftrace:function. Patching every function twice takes longer than a program may run. */
#define FUNCTION_TRACER_ID 1

static bool traces_all_functions(const struct step *step)
{
	bool by_number = step->attr.type == TYPE_PMU ? !strcmp(step->text, "tracepoint") :
						       step->attr.type == PERF_TYPE_TRACEPOINT &&
							       !*step->text && step->probe == NONE;

	return by_number && step->attr.config == FUNCTION_TRACER_ID;
}

static bool has_uprobe(const struct step *step, const struct facts *facts)
{
	return facts->has[FEATURE_UPROBE] &&
	       (strcmp(step->text, OVERLAY_PATH) != 0 || facts->has[FEATURE_OVERLAY]);
}

static bool has_source(const struct step *step, const struct facts *facts)
{
	if (traces_all_functions(step))
		return false;
	if (step->task >= PID_CGROUP && !facts->has[FEATURE_CGROUP])
		return false;
	switch (step->attr.type) {
	case TYPE_UPROBE:
		return has_uprobe(step, facts);
	case TYPE_KPROBE:
		return facts->has[FEATURE_KPROBE] &&
		       (!step->by_address || symbols_address(&facts->symbols, step->text));
	case TYPE_PMU:
		return source_find(&facts->pmus, step->text);
	case PERF_TYPE_TRACEPOINT:
		return step->probe != NONE || !*step->text ||
		       source_find(&facts->tracepoints, step->text);
	default:
		return true;
	}
}

static bool has_bpf(const struct step *step, const struct facts *facts)
{
	return (!step->sleepable || facts->has[FEATURE_SLEEPABLE]) &&
	       (!(step->does & DOES_SAMPLE_DATA) || facts->has[FEATURE_SAMPLE_DATA]) &&
	       (!(step->does & DOES_COOKIE) || facts->has[FEATURE_PERF_LINK]) &&
	       (!(step->does & DOES_SESSION) || facts->has[FEATURE_SESSION_KFUNCS]) &&
	       (step->multi != SESSION_UPROBE || facts->has[FEATURE_UPROBE_SESSION]) &&
	       (step->multi != SESSION_KPROBE || facts->has[FEATURE_KPROBE_SESSION]) &&
	       (step->multi != MULTI_UPROBE || facts->has[FEATURE_UPROBE_MULTI]) &&
	       (step->multi != MULTI_KPROBE || facts->has[FEATURE_KPROBE_MULTI]);
}

static bool has_probe_kind(const struct step *step, const struct facts *facts)
{
	switch (step->probe_type) {
	case TYPE_UPROBE:
		return has_uprobe(step, facts);
	case TYPE_KPROBE:
		return facts->has[FEATURE_KPROBE];
	case TYPE_EPROBE: /* one on another probe would keep that from being removed */
		return facts->has[FEATURE_EPROBE] && !starts_with(step->text, "perfidy");
	default: /* a pattern may stand for more functions than there is time to patch */
		return facts->has[FEATURE_FPROBE] && !strpbrk(step->text, "*?[!");
	}
}

static bool has_long_attr(const struct step *step)
{
	return ops[step->op].has_attr && attr_least_size(&step->attr) > WIRE_ATTR_SIZE;
}

static bool needs_late_guest(const struct step *step)
{
	for_each_own_field(field, step->op) {
		if (field->is_late && field_is_set(field, step))
			return true;
	}
	return step->target >= TARGET_NOP10 || has_long_attr(step);
}

bool step_is_supported(const struct step *step, const struct facts *facts)
{
	enum feature feature = ops[step->op].feature;

	if (step->op >= facts->op_count || (feature != FEATURE_PERF && !facts->has[feature]))
		return false;
	if ((!guest_is_late(facts) && needs_late_guest(step)) ||
	    (step->insn && !insn_site_of(step, facts)) ||
	    (target_is_i386(step->target) && !facts->has[FEATURE_I386]))
		return false;
	/* What these need depends on their fields. */
	switch (step->op) {
	case OP_OPEN:
		return has_source(step, facts);
	case OP_BPF:
		return has_bpf(step, facts);
	case OP_DEFINE:
		return has_probe_kind(step, facts);
	case OP_LINK_MULTI:
		return strcmp(step->text, OVERLAY_PATH) != 0 || facts->has[FEATURE_OVERLAY];
	case OP_MAP:
		return !step->overlay || facts->has[FEATURE_OVERLAY];
	case OP_COMMAND:
		return facts->has[FEATURE_UPROBE] || facts->has[FEATURE_KPROBE];
	case OP_FORK:
		return step->fork_kind != FORK_NEWPID || facts->has[FEATURE_NAMESPACES];
	case OP_MIGRATE:
		return step->cpu < (int)facts->cpus;
	default:
		return true;
	}
}

static void print_uprobe(FILE *out, const struct step *step, const char *root, bool decoy)
{
	const char *path = uprobe_path(step);

	fprintf(out, "%s%s:%#lx", is_guest_file(path) ? root : "", path,
		decoy ? TARGET_SIZE - TARGET_SLOT : target_offset(step->target));
	if (step->semaphore && !decoy)
		fprintf(out, "(%#x)", semaphore_offset(step->semaphore));
}

/* A decoy is on a system call that no program makes, or on the file's page of data. */
static void print_site(FILE *out, const struct step *step, const char *root, bool decoy)
{
	int kind = step->probe_type;

	fputc(kind > TYPE_PMU ? "fte"[kind - TYPE_FPROBE] : step->retprobe ? 'r' : 'p', out);
	fprintf(out, "%.0d:perfidy/p%d ", step->maxactive, step->probe);
	if (kind == TYPE_UPROBE)
		print_uprobe(out, step, root, decoy);
	else if (kind == TYPE_KPROBE)
		fprintf(out, "%s+%d", decoy ? "__x64_sys_getpgrp" : step->text, step->offset);
	else
		fprintf(out, "%s%s", step->text, step->retprobe ? "%return" : "");
	fprintf(out, " %s", step->fetch);
}

char *probe_definition(const struct step *step, const char *root)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (step->decoy) {
		print_site(out, step, root, true);
		fputc('\n', out);
	}
	print_site(out, step, root, false);
	fclose(out);
	return text;
}

char *scratch_commands(const struct step *step)
{
	const char *at = step->text;
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	while (*(at += strspn(at, "; "))) {
		int kind = strcspn(at, ":; "), length = strcspn(at, ";");
		int name = kind + (at[kind] == ':');

		fprintf(out, "%.*s:" SCRATCH_GROUP "%.*s\n", kind, at, length - name, at + name);
		at += length;
	}
	fclose(out);
	return text;
}

static void resolve_attr(struct wire_step *wire, const struct step *step, const struct facts *facts)
{
	const struct named_source *source = NULL;

	wire->type = step->attr.type;
	wire->config = step->attr.config;
	wire->config1 = step->attr.config1;
	wire->config2 = step->attr.config2;
	switch (step->attr.type) {
	case TYPE_UPROBE:
		source = source_find(&facts->pmus, "uprobe");
		wire->config |= step->retprobe | (uint64_t)semaphore_offset(step->semaphore) << 32;
		wire->config2 = step->attr.probe_offset ?: target_offset(step->target);
		break;
	case TYPE_KPROBE:
		source = source_find(&facts->pmus, "kprobe");
		wire->config |= step->retprobe;
		if (step->by_address)
			wire->config2 += symbols_address(&facts->symbols, step->text);
		break;
	case TYPE_PMU:
		source = source_find(&facts->pmus, step->text);
		break;
	case PERF_TYPE_TRACEPOINT:
		source = source_find(&facts->tracepoints, step->text);
		wire->config = source ? source->id : wire->config;
		return;
	}
	if (source)
		wire->type = source->id;
}

static void resolve_numbers(struct wire_step *wire, const struct step *step,
			    const struct facts *facts)
{
	if (ops[step->op].has_attr) {
		resolve_attr(wire, step, facts);
	} else if (step->op == OP_LINK_MULTI) {
		wire->config1 = semaphore_offset(step->semaphore);
		wire->config2 = target_offset(step->target);
	} else if (step->op == OP_HIT) {
		wire->config = step->target == TARGET_FAULT;
		wire->config1 = step->target == TARGET_ILLEGAL;
	} else if (step->op == OP_DEBUGREG) {
		struct debugreg debugreg = debugreg_of(step);

		wire->config = debugreg.address;
		wire->config1 = debugreg.mask;
		wire->config2 = debugreg.bits;
	}
}

/* NULL if the step has none. */
static char *text_payload(const struct step *step)
{
	switch (step->op) {
	case OP_DEFINE:
		return probe_definition(step, "");
	case OP_COMMAND:
		return scratch_commands(step);
	case OP_SHOW:
		return xasprintf("/sys/%s", name_of(shown_files, step->shown_file));
	case OP_LINK_RAW:
		return xstrdup(name_of(raw_tracepoints, step->raw_tracepoint));
	default:
		return NULL;
	}
}

/* A guest looks an operation up even to skip it, so one that it lacks goes as a skipped sleep. */
static void write_stand_in(FILE *out, const struct step *step)
{
	const struct wire_step wire = {
		.op = OP_SLEEP, .actor = step->actor, .race = step->race, .unsupported = true
	};

	fwrite(&wire, sizeof(wire), 1, out);
}

/* An earlier guest gets the very bytes that it got when it was new. */
static void clear_late_fields(struct wire_step *wire)
{
	for_each_own_field(field, wire->op) {
		if (field->is_late)
			memset((char *)wire + field->wire, 0, field->width / 8);
	}
}

static void write_step(FILE *out, const struct step *step, const struct facts *facts)
{
	const struct call_arg *request = op_ioctl(step->op);
	AUTO_FREE char *text = text_payload(step);
	char line[6 * MAX_TEXT] = "";
	const void *payload = line;
	struct wire_step wire;
	struct bpf_code code;

	wire_pack(&wire, step);
	if (!guest_is_late(facts))
		clear_late_fields(&wire);
	wire.request = request ? request->value : 0;
	wire.unsupported = !step_is_supported(step, facts);
	resolve_numbers(&wire, step, facts);
	if (step->op == OP_BPF) {
		bpf_assemble(step, facts, &code);
		payload = code.insns;
		wire.payload_size = code.count * sizeof(*code.insns);
	} else if (has_long_attr(step)) {
		payload = (const char *)&step->attr + WIRE_ATTR_SIZE;
		wire.payload_size = sizeof(step->attr) - WIRE_ATTR_SIZE;
	} else if (text) {
		wire.payload_size = roundup(snprintf(line, sizeof(line), "%s", text) + 1, 8);
	}
	fwrite(&wire, sizeof(wire), 1, out);
	fwrite(payload, 1, wire.payload_size, out);
}

const uint8_t *code_page_of(const struct facts *facts)
{
	return guest_is_late(facts) ? target_code_page : early_code_page;
}

struct wire_request *program_encode(const struct program *program, const struct facts *facts,
				    size_t *size)
{
	struct wire_request request = { program->count, .pause_before = NONE };
	char *bytes;
	FILE *out = open_memstream(&bytes, size);

	memcpy(request.target_code, code_page_of(facts), sizeof(request.target_code));
	fwrite(&request, sizeof(request), 1, out);
	for_each_step(step, program) {
		const struct step placed = step_placed(step, facts);

		if (step->op < facts->op_count)
			write_step(out, &placed, facts);
		else
			write_stand_in(out, step);
	}
	fclose(out);
	return (struct wire_request *)bytes;
}
