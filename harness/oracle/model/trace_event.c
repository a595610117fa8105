#include "harness/oracle/model/trace_event.h"

#include <errno.h>
#include <stdio.h>

#include "harness/oracle/model/fetch_value.h"
#include "harness/program/fields.h"

#define LAYOUT_LIMIT 1024

static void syscall_entry(const struct hit *hit, struct entry *entry)
{
	uint64_t which = 0;

	entry_put(entry, ENTRY_FIELDS, 4, syscall_number(hit->target));
	entry->size = hit->moment == AT_SYSCALL_EXIT ? 24 : 16;
	if (hit->target != TARGET_GETPRIORITY)
		return;
	if (hit->moment == AT_SYSCALL_EXIT) {
		entry_put(entry, 16, 8, -EINVAL);
		return;
	}
	hit_register(hit, PERF_REG_X86_DI, &which);
	entry_put(entry, 16, 8, which);
	entry_put(entry, 24, 8, hit->arg);
	entry->size = 32;
}

/* Where a kprobe lies in its function depends on the build, so its address is left out. */
static void probe_entry(const struct model *model, const struct source *source,
			const struct hit *hit, struct entry *entry)
{
	entry->size = ENTRY_FIELDS + (source->on_return ? 16 : 8);
	if (source->kind == SOURCE_UPROBE)
		entry_put(entry, ENTRY_FIELDS, 8, target_address(hit->target, hit->copy));
	if (source->kind == SOURCE_UPROBE && source->on_return)
		entry_put(entry, ENTRY_FIELDS + 8, 8, hit->user_ip);
	if (source->definition)
		store_trace_args(model, source, hit, entry);
}

void entry_of_hit(const struct model *model, const struct source *source, const struct hit *hit,
		  struct entry *entry)
{
	*entry = (struct entry){ 0 };
	if (!source->is_local)
		entry_put(entry, ENTRY_TYPE, 2, source->key);
	entry_put(entry, ENTRY_PID, 4, model->tasks[hit->actor].tid);
	if (source->kind == SOURCE_SYSCALL)
		syscall_entry(hit, entry);
	else
		probe_entry(model, source, hit, entry);
}

/* Follows traceprobe_define_arg_fields(). */
static const char *probe_layout(const struct source *source, char *layout)
{
	size_t offset = ENTRY_FIELDS + (source->on_return ? 16 : 8);
	char *end = stpcpy(layout, source->on_return ? " 8:8:u:__probe_func 16:8:u:__probe_ret_ip" :
						       " 8:8:u:__probe_ip");
	struct fetch fetch;

	source_fetch(source, &fetch);
	for (const struct fetch_arg *arg = fetch.args; arg < fetch.args + fetch.count; arg++) {
		unsigned int size = arg->size * MAX(arg->count, 1);

		end += snprintf(end, layout + LAYOUT_LIMIT - end, " %zu:%u:%c:%s", offset, size,
				arg->kind, arg->name);
		offset += size;
	}
	return fetch.is_lost ? NULL : layout;
}

struct filter_result source_filter(const struct model *model, const struct source *source,
				   const char *text, struct filter_subject subject)
{
	char layout[LAYOUT_LIMIT];

	subject.facts = model->facts;
	subject.variants = model->variants;
	subject.layout = source->definition && !source->is_eprobe ? probe_layout(source, layout) :
								    source->layout;
	return filter_apply(text, &subject);
}

enum maybe filter_match(struct model *model, const struct event *event, const struct hit *hit)
{
	struct filter_result result;
	struct entry entry;

	entry_of_hit(model, &event->source, hit, &entry);
	result = source_filter(
		model, &event->source, event->filter,
		(struct filter_subject){ .entry = &entry,
					 .comm = model->tasks[hit->actor].comm,
					 .cpu = model->state.actors[hit->actor].cpu });
	model->variants_met |= result.variants_met;
	return result.passes;
}

struct filter_result sample_filter(const struct model *model, const struct event *event,
				   const struct record *sample)
{
	size_t raw = sample->parts[PART_RAW], size = raw ? record_get(sample, raw, 4) : 0;
	int actor = sample_actor(model, sample);
	struct entry entry = { 0 };
	struct filter_subject subject = { .entry = &entry,
					  .cpu = model->facts->cpus > 1 ? NONE : 0 };

	for (size_t i = 0; i < MIN(size, ENTRY_LIMIT); i++)
		entry_put(&entry, i, 1, record_get(sample, raw + 4 + i, 1));
	if (sample->parts[PART_CPU])
		subject.cpu = record_get(sample, sample->parts[PART_CPU], 2);
	/* A step may rename its task. */
	if (actor != NONE && !model->block.changes)
		subject.comm = model->tasks[actor].comm;
	return source_filter(model, &event->source, event->filter, subject);
}
