#include "triage/repro/targets.h"

#include <string.h>

#include "harness/program/target.h"

static const char *offset_name(struct writer *writer, int target)
{
	return writer_format(writer, "TARGET_%s",
			     writer_keep(writer, text_in_capitals(targets[target].name)));
}

const char *c_target(struct writer *writer, int target)
{
	if (writer->is_native)
		return writer_format(writer, "file_offset(%s)", c_own_target(writer, target));
	template_use(writer->file, "TARGET_FILE");
	template_use(writer->file, offset_name(writer, target));
	return offset_name(writer, target);
}

static const char *assembly_lines(struct writer *writer, const char *lines)
{
	const char *text = "";

	for (const char *line = lines; *line;) {
		int length = strcspn(line, "\n");

		text = writer_format(writer, "%s\t\"\t%.*s\\n\"\n", text, length, line);
		line += length + !!line[length];
	}
	return text;
}

static bool calls_target(int caller, int callee)
{
	AUTO_FREE char *call = xasprintf("call target_%s\n", targets[callee].name);

	return strstr(targets[caller].assembly, call);
}

/* These rest on what the frames above them leave in the registers, or on a signal handler. */
static bool needs_frames(int target)
{
	return target == TARGET_BRANCH || target == TARGET_BRANCH32 || target == TARGET_ICALL ||
	       target == TARGET_IJUMP || target == TARGET_ILLEGAL || target_is_i386(target) ||
	       (target > TARGET_WATCHED && target <= TARGET_SPIN);
}

const char *c_own_target(struct writer *writer, int target)
{
	const char *name = writer_format(writer, "target_%s", targets[target].name);

	writer->is_unfit |= needs_frames(target);
	if (!template_write_once(writer->file, SECTION_OWN_ASSEMBLY,
				 "long %s(long arg%s);\n__asm__(\".pushsection .text\\n\"\n"
				 "\t\".balign 16\\n\"\n\t\"%s:\\n\"\n%s\t\".popsection\\n\");\n\n",
				 name, target == TARGET_RECURSE ? ", long, long, long depth" : "",
				 name, assembly_lines(writer, targets[target].assembly)))
		return name;
	for (int callee = 0; callee < TARGET_COUNT; callee++) {
		if (calls_target(target, callee))
			c_own_target(writer, callee);
	}
	return name;
}

static void use_with_callees(bool used[TARGET_COUNT], int target)
{
	used[target] = true;
	for (int callee = 0; callee < TARGET_COUNT; callee++) {
		if (!used[callee] && calls_target(target, callee))
			use_with_callees(used, callee);
	}
}

void write_target_file(struct writer *writer)
{
	bool used[TARGET_COUNT] = { 0 };

	use_with_callees(used, TARGET_ENTER);
	for (int target = 0; target < TARGET_COUNT; target++) {
		const char *name = offset_name(writer, target);

		if (!template_uses(writer->file, name))
			continue;
		template_write(writer->file, SECTION_OFFSETS, "#define %s %#lx\n", name,
			       target_offset(target));
		if (!target_is_i386(target))
			use_with_callees(used, target);
	}
	for (uint64_t offset = 0; offset < GUEST_PAGE; offset += TARGET_SLOT / 2) {
		for (int target = 0; target < TARGET_COUNT; target++) {
			if (!used[target] || target_offset(target) != offset)
				continue;
			template_write(
				writer->file, SECTION_ASSEMBLY,
				"\t\".org target_code + %#lx, 0xcc\\n\"\n\t\"target_%s:\\n\"\n%s",
				offset, targets[target].name,
				assembly_lines(writer, targets[target].assembly));
			if (strstr(targets[target].assembly, "0x300000"))
				template_use(writer->file, "variables");
		}
	}
	if (template_uses(writer->file, "I386_FILE"))
		template_write(writer->file, SECTION_I386, "%s",
			       assembly_lines(writer, i386_assembly));
	if (used[TARGET_FAULT])
		template_use(writer->file, "fault_pages");
}
