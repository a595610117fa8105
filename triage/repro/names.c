#include "triage/repro/names.h"

#include <string.h>

/* A plain form numbers its variables only if several steps make such a thing. */
static const char *numbered(struct writer *writer, const char *stem, enum op op, int number)
{
	unsigned int made = 0;

	for (unsigned int i = 0; i < writer->step_count; i++) {
		const struct step *step = &writer->failure->program->steps[i];

		if (step->op == (int)op && writer->endings[i] != ENDING_SKIPPED)
			set_put(&made, op == OP_BPF ? step->prog : step->event, true);
	}
	return made & ~BIT(number) ? writer_format(writer, "%s%d", stem, number) : stem;
}

const char *c_performer(struct writer *writer, int actor)
{
	return actor == EXECUTOR ? "executor" : writer_format(writer, "a%d", actor);
}

const char *c_event_name(struct writer *writer, int event, bool is_dup)
{
	if (!writer->is_plain)
		return writer_format(writer, "e%d%s", event, is_dup ? "_dup" : "");
	return declare(writer, "int", numbered(writer, is_dup ? "dup_fd" : "fd", OP_OPEN, event),
		       "");
}

const char *c_attr_name(struct writer *writer, const struct step *step)
{
	const char *name =
		numbered(writer, step->op == OP_OPEN ? "attr" : "new_attr", OP_OPEN, step->event);

	for (const struct step *before = writer->failure->program->steps; before < step; before++) {
		if (before->op == step->op && before->event == step->event &&
		    ending_of(writer, before) != ENDING_SKIPPED)
			return writer_format(writer, "%s_%d", name, step_index(writer, step) + 1);
	}
	return name;
}

const char *c_ring(struct writer *writer, int event)
{
	if (!writer->is_plain)
		return writer_format(writer, "ring%d", event);
	return declare(writer, "struct perf_event_mmap_page *",
		       numbered(writer, "ring", OP_MMAP, event), "");
}

const char *c_page(struct writer *writer, int event)
{
	return writer_format(writer, "%s%s", c_ring(writer, event),
			     writer->is_plain ? "" : ".page");
}

const char *c_head(struct writer *writer, int event)
{
	return writer_format(writer, "__atomic_load_n(&%s->data_head, __ATOMIC_ACQUIRE)",
			     c_ring(writer, event));
}

const char *c_prog(struct writer *writer, int prog)
{
	if (!writer->is_plain)
		return writer_format(writer, "b%d", prog);
	return declare(writer, "int", numbered(writer, "prog_fd", OP_BPF, prog), "");
}

const char *c_link(struct writer *writer, int prog)
{
	if (!writer->is_plain)
		return writer_format(writer, "b%d_link", prog);
	return declare(writer, "int", numbered(writer, "link_fd", OP_BPF, prog), "");
}

const char *c_buffer(struct writer *writer, int actor)
{
	if (!writer->is_plain)
		return writer_format(writer, "%s->buffer", c_performer(writer, actor));
	return declare(writer, "__u64", "buf", "[128] = { 0 }");
}

const char *c_copies(struct writer *writer, int actor)
{
	if (!writer->is_plain)
		return writer_format(writer, "%s->copies", c_performer(writer, actor));
	return declare(writer, "struct copy", "copies", "[2]");
}

const char *c_kept(struct writer *writer, const char *name)
{
	if (!writer->is_plain)
		return writer_format(writer, "shared->%s", name);
	return declare(writer, "long long", name, "");
}

const char *c_sysctl_path(struct writer *writer, enum sysctl sysctl)
{
	const char *name = name_of(step_field(&(struct step){ OP_SYSCTL }, "name")->names, sysctl);
	int dot = strcspn(name, ".");

	return writer_format(writer, "\"/proc/sys/%.*s/%s\"", dot, name, name + dot + 1);
}

const char *c_cgroup(struct writer *writer, int cgroup, const char *file)
{
	static const char *const paths[MAX_CGROUPS] = { "", "/1", "/1/2", "/3" };

	set_put(&writer->cgroups, cgroup, true);
	set_put(&writer->cgroups, cgroup == 2 ? 1 : NONE, true);
	if (!cgroup && !*file)
		return "CGROUPS";
	template_use(writer->file, "mount_cgroups");
	return writer_format(writer, "CGROUPS \"%s%s\"", paths[cgroup], file);
}
