#include "triage/repro/values.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "harness/program/attr.h"
#include "harness/program/insn_kinds.h"
#include "harness/program/insns.h"
#include "harness/program/target.h"
#include "harness/program/wire.h"
#include "triage/repro/tasks.h"

/* The highest constant of each family in the headers of Linux 5.15. The first match counts. */
static const struct name header_limits[] = {
	{ "PERF_ATTR_SIZE_", PERF_ATTR_SIZE_VER7 },
	{ "PERF_COUNT_SW_", PERF_COUNT_SW_CGROUP_SWITCHES },
	{ "PERF_COUNT_HW_", PERF_COUNT_HW_REF_CPU_CYCLES },
	{ "PERF_FLAG_", PERF_FLAG_FD_CLOEXEC },
	{ "PERF_FORMAT_", PERF_FORMAT_GROUP },
	{ "PERF_RECORD_", PERF_RECORD_TEXT_POKE },
	{ "PERF_SAMPLE_BRANCH_STACK", PERF_SAMPLE_BRANCH_STACK },
	{ "PERF_SAMPLE_BRANCH_", PERF_SAMPLE_BRANCH_HW_INDEX },
	{ "PERF_SAMPLE_", PERF_SAMPLE_WEIGHT_STRUCT },
	{ "PERF_TYPE_", PERF_TYPE_BREAKPOINT },
	{ "BPF_F_", 0 },
	{ "BPF_TRACE_", MULTI_KPROBE - 1 },
};

const char *c_number(struct writer *writer, int64_t value)
{
	if (value >= -4096 && value <= 10000000)
		return writer_format(writer, "%" PRId64, value);
	return writer_format(writer, "%#" PRIx64, value);
}

const char *c_constant(struct writer *writer, const char *name, int64_t value)
{
	if (isdigit((unsigned char)name[*name == '-']))
		return c_number(writer, value);
	/* A word of the program language, such as "var0". */
	if (!isupper((unsigned char)*name))
		return writer_format(writer, "%s /* %s */", c_number(writer, value), name);
	for (size_t i = 0; i < ARRAY_SIZE(header_limits); i++) {
		if (!starts_with(name, header_limits[i].name))
			continue;
		if (value > header_limits[i].value) {
			template_use(writer->file, "newer_constants");
			template_write_once(writer->file, SECTION_CONSTANTS,
					    "#ifndef %s\n#define %s %s\n#endif\n", name, name,
					    c_number(writer, value));
		}
		break;
	}
	return name;
}

static const char *c_flags(struct writer *writer, const struct name *names, uint64_t value)
{
	const char *text = NULL, *term;

	for (const struct name *name = names; name->name; name++) {
		if (!(value & name->value))
			continue;
		value &= ~name->value;
		term = c_constant(writer, name->name, name->value);
		/* The kernel's names for registers are bit numbers. */
		if (names == register_names) {
			template_use(writer->file, "registers");
			term = writer_format(writer, "(1ULL << %s)", term);
		}
		text = text ? writer_format(writer, "%s | %s", text, term) : term;
	}
	if (text && !value)
		return text;
	return writer_format(writer, "%s%s%#" PRIx64, text ?: "", text ? " | " : "", value);
}

const char *c_field(struct writer *writer, const struct field *field, int64_t value)
{
	const char *name = name_of(field->names, value);

	if (field->kind == FIELD_FLAGS)
		return c_flags(writer, field->names, value);
	if (name)
		return c_constant(writer, name, value);
	if (field->min < 0)
		return writer_format(writer, "%" PRId64, value);
	return value < 0 ? writer_format(writer, "%#" PRIx64, value) : c_number(writer, value);
}

const char *c_named_field(struct writer *writer, const struct step *step, const char *name)
{
	const struct field *field = step_field(step, name);

	return c_field(writer, field, field_get(field, step));
}

/* A step uses the newer of an event's two descriptors. */
const char *c_event(struct writer *writer, int event)
{
	if (event < 0)
		return event == NONE ? "-1" : "WRONG_FD";
	tasks_use_event(writer, event);
	return c_event_name(writer, event,
			    set_has(writer->state.duplicated ^ writer->dup_is_older, event));
}

const char *c_tid(struct writer *writer, int actor)
{
	return writer->tasks ? tasks_tid(writer, actor, false) :
			       writer_format(writer, "a%d->tid", actor);
}

const char *c_pid(struct writer *writer, int actor)
{
	int leader = writer->state.actors[actor].process;

	if (!writer->tasks)
		return writer_format(writer, "a%d->leader->tid", actor);
	return !leader && writer->is_direct ? "getpid()" : tasks_tid(writer, leader, false);
}

const char *c_semaphore(struct writer *writer, int semaphore)
{
	static const char *const names[] = { "0", "SEMAPHORE_0", "SEMAPHORE_1", "SEMAPHORE_ODD" };

	if (semaphore == SEMAPHORE_NONE)
		return "0";
	template_write_once(writer->file, SECTION_OFFSETS, "#define %s %#x\n", names[semaphore],
			    semaphore_offset(semaphore));
	template_use(writer->file, "TARGET_FILE");
	return names[semaphore];
}

const char *c_uprobe_path(struct writer *writer, const struct step *step)
{
	const char *path = uprobe_path(step);

	if (!is_guest_file(path))
		return writer_literal(writer, path);
	if (writer->is_native && !strcmp(path, TARGET_PATH))
		return "\"/proc/self/exe\"";
	template_use(writer->file, "TARGET_FILE");
	return !strcmp(path, I386_PATH)	   ? "I386_FILE" :
	       !strcmp(path, OVERLAY_PATH) ? "OVERLAY_FILE" :
					     "TARGET_FILE";
}

static void define_insn_kinds(struct writer *writer)
{
#define KIND(id, name) ", INSN_" #id
	template_write_once(writer->file, SECTION_SETTINGS,
			    "#define INSN_REACH %d /* how far a function is searched */\n"
			    "enum insn_kind { INSN_NONE" INSN_KINDS(KIND) " };\n",
			    INSN_REACH);
#undef KIND
}

const char *c_site(struct writer *writer, const struct step *step)
{
	const char *name = writer_format(writer, "site_of_step_%d", step_index(writer, step) + 1);
	const char *kind = name_of(step_field(step, "insn")->names, step->insn);
	const char *list = *step->text ? writer_literal(writer, step->text) : NULL;

	for (const char *const *function = insn_functions; !*step->text && *function; function++)
		list = writer_format(writer, "%s%s\"%s\"", list ?: "", list ? ", " : "", *function);
	define_insn_kinds(writer);
	if (template_write_once(writer->file, SECTION_VARIABLES, "static struct site %s;\n", name))
		template_write(writer->file, SECTION_LOOKUPS,
			       "\t%s = find_site(INSN_%s, (const char *[]){ %s, NULL });\n", name,
			       writer_keep(writer, text_in_capitals(kind)), list);
	return name;
}

const char *c_looked_up(struct writer *writer, const char *name, const char *lookup)
{
	bool is_mangled = isdigit((unsigned char)*name);
	char *variable;

	if (writer->is_plain)
		return lookup;
	variable = xstrdup(name);

	for (char *at = variable; *at; at++) {
		is_mangled |= !isalnum((unsigned char)*at) && *at != '_';
		*at = isalnum((unsigned char)*at) ? *at : '_';
	}
	name = writer_keep(writer, variable);
	/* Two odd names must not become one variable. */
	if (is_mangled)
		name = writer_format(writer, "v%zu_%s", writer->text_count, name);
	if (template_write_once(writer->file, SECTION_VARIABLES, "static __u64 %s;\n", name))
		template_write(writer->file, SECTION_LOOKUPS, "\t%s = %s;\n", name, lookup);
	return name;
}

const char *c_symbol(struct writer *writer, const char *symbol)
{
	return c_looked_up(
		writer, writer_format(writer, "address_of_%s", symbol),
		writer_format(writer, "symbol_address(%s)", writer_literal(writer, symbol)));
}

const char *c_function_name(struct writer *writer, const struct step *step, const char *object)
{
	const char *name = writer_format(writer, "%s_%s",
					 step->op == OP_BPF ? "load" : ops[step->op].name, object);

	if (template_uses(writer->file, name))
		return writer_format(writer, "%s_in_step_%d", name, step_index(writer, step) + 1);
	return name;
}
