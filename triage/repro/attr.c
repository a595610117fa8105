#include "triage/repro/attr.h"

#include <ctype.h>
#include <string.h>

#include "harness/program/attr.h"
#include "harness/program/target.h"
#include "triage/repro/tasks.h"
#include "triage/repro/values.h"

#define ATTR_BIT(member) (8 * offsetof(struct step, attr.member))
#define TRANSIENT_PAGE(event) (0x70000000 + (event)*GUEST_PAGE)

#define print(writer, ...) template_write((writer)->file, SECTION_FUNCTIONS, __VA_ARGS__)

/* The headers of Linux 5.15 name the first 38 flags, and all else up to sig_data but two gaps. */
static bool is_in_old_headers(const struct field *field)
{
	const unsigned int flags = ATTR_BIT(read_format) + 64, bit = field->bit;

	return bit < ATTR_BIT(config3) && (bit < flags + 38 || bit >= flags + 64) &&
	       bit / 16 != ATTR_BIT(__reserved_2) / 16 && bit / 32 != ATTR_BIT(aux_action) / 32;
}

static bool needs_padding(const struct step *step)
{
	for (const struct field *field = attr_fields; field->name; field++) {
		if (field_is_set(field, step) && !is_in_old_headers(field))
			return true;
	}
	return step->attr.size > PERF_ATTR_SIZE_VER7;
}

static bool is_probe(const struct step *step)
{
	return step->attr.type == TYPE_UPROBE || step->attr.type == TYPE_KPROBE;
}

static const char *probe_string(struct writer *writer, const struct step *step)
{
	if (step->op != OP_OPEN || step->attr.config1)
		return NULL;
	if (step->attr.type == TYPE_UPROBE)
		return c_uprobe_path(writer, step);
	if (step->insn)
		return writer_format(writer, "%s.function", c_site(writer, step));
	if (step->attr.type == TYPE_KPROBE && !step->by_address)
		return writer_literal(writer, step->text);
	return NULL;
}

static const char *looked_up_number(struct writer *writer, const char *name, const char *folder,
				    const char *path)
{
	return c_looked_up(
		writer, name,
		writer_format(writer, "look_up(%s%s)", folder, writer_literal(writer, path)));
}

/* NULL for a type that is the same in every boot. */
static const char *pmu_type(struct writer *writer, const struct step *step)
{
	const char *name = is_probe(step) ? name_of(type_names, step->attr.type) : step->text;

	if (!is_probe(step) && (step->attr.type != TYPE_PMU || !*name))
		return NULL;
	return looked_up_number(
		writer, writer_format(writer, "%s_pmu", name), "",
		writer_format(writer, "/sys/bus/event_source/devices/%s/type", name));
}

static const char *tracepoint_id(struct writer *writer, const struct step *step)
{
	int length = strcspn(step->text, ":");
	const char *name = step->text + length + !!step->text[length];

	if (step->probe != NONE)
		return writer_format(
			writer,
			writer->is_plain ? "look_up(TRACEFS \"/events/perfidy/p%d/id\")" : "p%d",
			step->probe);
	if (!*step->text)
		return NULL;
	return looked_up_number(
		writer, writer_format(writer, "%.*s_%s_id", length, step->text, name), "TRACEFS ",
		writer_format(writer, "/events/%.*s/%s/id", length, step->text, name));
}

static const char *join(struct writer *writer, const char *left, const char *sign,
			const char *right)
{
	return left ? writer_format(writer, "%s %s %s", left, sign, right) : right;
}

static const char *probe_config(struct writer *writer, const struct step *step)
{
	const char *text = step->attr.config ? c_number(writer, step->attr.config) : NULL;

	if (step->retprobe)
		text = join(writer, text, "|", "RETPROBE");
	if (step->semaphore && step->attr.type == TYPE_UPROBE)
		text = join(
			writer, text, "|",
			writer_format(writer, "REF_CTR(%s)", c_semaphore(writer, step->semaphore)));
	return text;
}

struct member {
	const char *name, *value; /* a NULL value leaves it zero */
};

static struct member probe_place(struct writer *writer, const struct step *step,
				 struct member plain)
{
	writer->is_unfit |= writer->is_native && step->attr.type == TYPE_UPROBE && plain.value;
	if (step->attr.type == TYPE_UPROBE && !plain.value && step->op == OP_OPEN)
		plain.value = c_target(writer, step->target);
	if (step->insn)
		plain.value = writer_format(writer, "%s.offset", c_site(writer, step));
	if (step->attr.type == TYPE_KPROBE && step->by_address)
		return (struct member){ "kprobe_addr", join(writer, plain.value, "+",
							    c_symbol(writer, step->text)) };
	return plain;
}

static const char *own_address(struct writer *writer, uint64_t address, const char *otherwise)
{
	if (address == WATCHED_VAR(0) || address == WATCHED_VAR(1))
		return writer_format(writer, "(unsigned long)&var%d", address == WATCHED_VAR(1));
	if (address == target_address(TARGET_WATCHED, 0))
		return writer_format(writer, "(unsigned long)%s",
				     c_own_target(writer, TARGET_WATCHED));
	writer->is_unfit |= address >= I386_BASE && address < REGION_BASE;
	return otherwise;
}

/* A row of the attr table as it stands, unless the guest looks something up for it. */
static struct member member_of(struct writer *writer, const struct step *step,
			       const struct field *field)
{
	const char *string = probe_string(writer, step);
	int64_t value = field_get(field, step);
	bool always =
		field->bit == ATTR_BIT(type) || (field->bit == ATTR_BIT(config) && field->names);
	struct member member = { field->name,
				 value || always ? c_field(writer, field, value) : NULL };

	if (field->bit == ATTR_BIT(type)) {
		member.value = pmu_type(writer, step) ?: member.value;
	} else if (field->bit == ATTR_BIT(config) && is_probe(step)) {
		member.value = probe_config(writer, step);
	} else if (field->bit == ATTR_BIT(config) && step->attr.type == PERF_TYPE_TRACEPOINT) {
		member.value = tracepoint_id(writer, step) ?: member.value;
	} else if (field->bit == ATTR_BIT(config1) && string) {
		member.name = step->attr.type == TYPE_UPROBE ? "uprobe_path" : "kprobe_func";
		member.value = writer_format(writer, "(unsigned long)%s",
					     step->transient ? "name" : string);
	} else if (field->bit == ATTR_BIT(config2) && is_probe(step)) {
		return probe_place(writer, step, member);
	} else if (field->bit == ATTR_BIT(bp_addr) && step->attr.type == PERF_TYPE_BREAKPOINT &&
		   writer->is_native) {
		member.value = own_address(writer, value, member.value);
	}
	return member;
}

static void write_members(struct writer *writer, const struct step *step)
{
	for (const struct field *field = attr_fields; field->name; field++) {
		struct member member = { 0 };

		if (field_applies(field, step) && is_in_old_headers(field))
			member = member_of(writer, step, field);
		if (member.value)
			print(writer, "\t\t.%s = %s,\n", member.name, member.value);
	}
}

/* The calls that set the fields of @padded that older headers lack. */
static const char *newer_members(struct writer *writer, const struct step *step, const char *padded)
{
	const char *statements = "";
	for (const struct field *field = attr_fields; field->name; field++) {
		unsigned int bit = field->bit - ATTR_BIT(type);

		if (!field_is_set(field, step) || is_in_old_headers(field))
			continue;
		template_write_once(writer->file, SECTION_FIELDS,
				    "#define ATTR_%s (%u * 64 + %u)\n", field->name, bit / 64,
				    bit % 64);
		statements = writer_format(writer, "%sset_field(&%s, ATTR_%s, %s);\n", statements,
					   padded, field->name,
					   c_field(writer, field, field_get(field, step)));
	}
	return statements;
}

static const char *pid_argument(struct writer *writer, const struct step *step)
{
	if (step->task >= PID_CGROUP && writer->is_plain) {
		const char *fd = declare(writer, "int", "cgroup_fd", "");

		if (writer->open_cgroup == step->task && !tasks_are_several(writer))
			return fd;
		writer->open_cgroup = step->task;
		write_statement(writer, "%s = open(%s, O_RDONLY)", fd,
				c_cgroup(writer, step->task - PID_CGROUP, ""));
		write_statement(writer, "%s", c_skip_if(writer, "cgroup_fd < 0", "cgroup"));
		return fd;
	}
	if (step->task >= PID_CGROUP) {
		template_use(writer->file, "cgroup_hierarchy");
		return writer_format(writer, "cgroups[%d]", step->task - PID_CGROUP);
	}
	if (step->task >= MAX_ACTORS)
		return step->task == PID_SELF ? "0" : step->task == PID_ALL ? "-1" : "MISSING_PID";
	if (set_has(writer->state.in_namespace, step->actor))
		return "1";
	return writer->is_plain ? tasks_tid(writer, step->task, true) : c_tid(writer, step->task);
}

static const char *attr_call(struct writer *writer, const struct step *step, const char *attr)
{
	uint64_t flags = step->open_flags | (step->task >= PID_CGROUP ? PERF_FLAG_PID_CGROUP : 0);

	if (step->op != OP_OPEN)
		return writer_format(writer, "ioctl(%s, %s, &%s)", c_event(writer, step->event),
				     op_ioctl(step->op)->name, attr);
	return writer_format(
		writer, "%s&%s, %s, %d, %s, %s)",
		writer->is_plain ? "syscall(SYS_perf_event_open, " : "perf_event_open(", attr,
		pid_argument(writer, step), step->cpu, c_event(writer, step->other),
		c_field(writer, step_field(step, "flags"), flags));
}

static void note_needs(struct writer *writer, const struct event_attr *attr)
{
	if (attr->sigtrap)
		template_use(writer->file, "traps");
	if (attr->mmap || attr->mmap2 || attr->mmap_data)
		template_use(writer->file, "path_matters");
}

const char *write_attr_function(struct writer *writer, const struct step *step)
{
	const char *name = c_function_name(writer, step, event_names[step->event].name);
	const char *transient = step->transient ? probe_string(writer, step) : NULL;
	bool padded = needs_padding(step);
	const char *call = attr_call(writer, step, padded ? "padded.attr" : "attr");

	note_needs(writer, &step->attr);
	print(writer, "static int %s(void)\n{\n", name);
	if (transient)
		print(writer, "\tchar *name = map_string(%#x, %s);\n", TRANSIENT_PAGE(step->event),
		      transient);
	print(writer, "\tstruct perf_event_attr attr = {\n");
	write_members(writer, step);
	print(writer, "\t};\n%s%s\n",
	      padded ? "\tunion padded_attr padded = { .words = { 0 } };\n" : "",
	      transient ? "\tint fd;\n" : "");
	if (padded)
		print(writer, "\tpadded.attr = attr;\n");
	print(writer, "%s",
	      writer_keep(writer, text_indent(newer_members(writer, step, "padded"), "\t")));
	if (transient)
		print(writer, "\tfd = %s;\n\tmunmap(name, PAGE);\n\treturn fd;\n}\n\n", call);
	else
		print(writer, "\treturn %s;\n}\n\n", call);
	return writer_format(writer, "%s()", name);
}

/* It is a constant in C unless a function or a variable gives it. */
static bool is_constant(const char *value)
{
	for (const char *at = value, *end; *at; at = end) {
		end = text_token_end(at);
		if ((islower((unsigned char)*at) && (*end == '(' || *end == '.')) ||
		    !strcmp(at, "name"))
			return false;
	}
	return true;
}

const char *write_attr_variable(struct writer *writer, const struct step *step)
{
	const char *name = c_attr_name(writer, step), *members = "";
	const char *transient = step->transient ? probe_string(writer, step) : NULL;
	bool padded = needs_padding(step);
	const char *attr = writer_format(writer, "%s%s", name, padded ? ".attr" : "");

	note_needs(writer, &step->attr);
	if (transient) {
		template_use(writer->file, "transient");
		write_statement(writer, "%s = map_string(%#x, %s)",
				declare(writer, "char *", "name", ""), TRANSIENT_PAGE(step->event),
				transient);
	}
	for (const struct field *field = attr_fields; field->name; field++) {
		struct member member = { 0 };

		if (field_applies(field, step) && is_in_old_headers(field))
			member = member_of(writer, step, field);
		if (field->bit == ATTR_BIT(size) && !field_is_set(field, step) && !padded)
			member.value = writer_format(writer, "sizeof(%s)", name);
		if (!member.value)
			continue;
		if (field->bit == ATTR_BIT(size) || is_constant(member.value))
			members = writer_format(writer, "%s\t%s.%s = %s,\n", members,
						padded ? ".attr" : "", member.name, member.value);
		else
			write_statement(writer, "%s.%s = %s", attr, member.name, member.value);
	}
	/* The rest of a union is cleared only if it is static. */
	declare(writer, padded ? "static union padded_attr" : "struct perf_event_attr", name,
		writer_format(writer, " = {\n%s}", members));
	fputs(newer_members(writer, step, name), writer->out);
	return attr_call(writer, step, attr);
}
