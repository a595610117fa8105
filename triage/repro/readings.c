#include "triage/repro/readings.h"

#include "harness/differ/page.h"
#include "harness/program/attr.h"
#include "harness/program/wire.h"
#include "triage/repro/bpf.h"
#include "triage/repro/meanings.h"
#include "triage/repro/values.h"

static const struct step *step_of(const struct writer *writer, const struct measure *measure)
{
	return &writer->failure->program->steps[(unsigned int)measure->step % MAX_STEPS];
}

static unsigned int size_of(const struct measure *measure)
{
	return MIN(measure->size ?: 8, 8);
}

static const char *bytes_of(struct writer *writer, const struct measure *measure)
{
	return writer_format(writer, "%u bytes at offset %u", size_of(measure), measure->offset);
}

static struct reading read_inspection(struct writer *writer, const struct measure *measure)
{
	const size_t stride = sizeof(struct wire_inspection) / MAX_COPIES;
	static const struct name members[] = { { "mapped", 0 },
					       { "changed", 4 },
					       { "semaphores[0]", 8 },
					       { "semaphores[1]", 10 },
					       {} };
	unsigned int copy = measure->offset / stride % MAX_COPIES, at = measure->offset % stride;
	const char *who = c_performer(writer, step_of(writer, measure)->actor);
	const char *value = writer_format(writer, "field(&%s->copies[%u], %u, %u)", who, copy,
					  MIN(at, 10), MIN(size_of(measure), 12 - MIN(at, 10)));

	if (name_of(members, at) && measure->size == (at < 8 ? 4 : 2))
		value = writer_format(writer, "%s->copies[%u].%s", who, copy, name_of(members, at));
	return (struct reading){ .value = value, .description = value };
}

static struct reading read_data(struct writer *writer, const struct measure *measure)
{
	const struct step *step = step_of(writer, measure);
	const char *who = c_performer(writer, step->actor);
	unsigned int offset = MIN(measure->offset, MAX_READ_SIZE - size_of(measure));

	if (step->op == OP_INSPECT)
		return read_inspection(writer, measure);
	if (step->op == OP_HIT)
		return (struct reading){
			.value = writer_format(writer, "field(%s->buffer, %u, %u)", who, offset,
					       size_of(measure)),
			.description =
				offset >= offsetof(struct wire_damage, red_zone) ?
					"a mark for each word of the red zone that was written" :
				offset >= offsetof(struct wire_damage, flags) ?
					"the flags that changed" :
				offset ? "a bit for each vector register that changed" :
					 "a bit for each register that changed",
		};
	if (offset % 8 || size_of(measure) != 8)
		return (struct reading){
			.value = writer_format(writer, "field(%s->buffer, %u, %u)", who, offset,
					       size_of(measure)),
			.description = writer_format(writer, "%s of what %s gave",
						     bytes_of(writer, measure), ops[step->op].name),
		};
	return (struct reading){ .value = writer_format(writer, "%s->buffer[%u]", who, offset / 8),
				 .description = word_meaning(writer, step, offset / 8) };
}

static struct reading read_ring(struct writer *writer, const struct measure *measure)
{
	const char *name = name_of(record_names, measure->type);
	const char *type = name ? c_constant(writer, name, measure->type) :
				  writer_format(writer, "%u", measure->type);
	int ring = object_of(measure, MAX_EVENTS);
	const char *look = writer_format(writer, "look(&ring%d)", ring);

	if (measure->kind == MEASURE_RECORDS)
		return (struct reading){
			look, look, writer_format(writer, "count_records(&ring%d, %s)", ring, type),
			writer_format(writer, "new %s records in e%d's ring", type, ring)
		};
	if (measure->kind == MEASURE_RECORD)
		return (struct reading){
			look, look,
			writer_format(writer, "record_field(&ring%d, %s, %d, %u, %u)", ring, type,
				      measure->index, measure->offset, size_of(measure)),
			writer_format(writer, "%s of new %s number %u in e%d's ring",
				      field_meaning(writer, measure) ?: bytes_of(writer, measure),
				      type, measure->index + 1, ring)
		};
	return (struct reading){
		look, look, writer_format(writer, "is_malformed(&ring%d)", ring),
		writer_format(writer, "whether the new records in e%d's ring are malformed", ring)
	};
}

static struct reading read_page(struct writer *writer, const struct measure *measure)
{
	int ring = object_of(measure, MAX_EVENTS);
	const struct page_field *field = page_fields;

	while (field[1].name && field->offset != measure->offset)
		field++;
	return (struct reading){
		.value = writer_format(writer, "field(ring%d.page, %u, %u)", ring, field->offset,
				       field->size),
		.description = writer_format(writer, "%s of e%d's control page", field->name, ring),
	};
}

static const char *symbol_of(struct writer *writer, const struct measure *measure)
{
	return writer_format(writer, "%.*s", (int)sizeof(measure->symbol), measure->symbol);
}

static struct reading read_bpf(struct writer *writer, const struct measure *measure)
{
	bool runs = measure->kind == MEASURE_RUNS;
	const char *member = bpf_state_member(runs ? 0 : measure->offset) ?: "runs";
	int prog = object_of(measure, MAX_PROGS);

	template_use(writer->file, "state_map");
	return (struct reading){
		.value = writer_format(writer, "states[%d].%s", prog, member),
		.description = writer_format(writer, "%s of BPF program b%d", member, prog),
		.is_difference = runs,
	};
}

static struct reading read_sigio(struct writer *writer, const struct measure *measure)
{
	static const char *const members[] = { "in", "hup", "lowest", "highest" };
	int event = object_of(measure, MAX_EVENTS);
	const char *take = writer_format(writer, "take_signals(%d)", ASYNC_FD(event));
	unsigned int word = measure->offset / 4 % ARRAY_SIZE(members);
	bool both = !word && size_of(measure) == 8;
	const char *code = both ? "POLL_IN, and POLL_HUP times 2^32" :
			   word ? "POLL_HUP" :
				  "POLL_IN";

	return (struct reading){
		.mark = take,
		.value = writer_format(writer, "%s.%s", take, both ? "both" : members[word]),
		.description =
			word < 2 ? writer_format(writer, "signals from e%d with %s", event, code) :
				   writer_format(writer, "the %s signal number from e%d",
						 members[word], event),
	};
}

static struct reading read_trap(struct writer *writer, const struct measure *measure)
{
	static const char *const members[] = { "count", "data", "type", "addr" };
	const char *member = members[measure->offset / 8 % ARRAY_SIZE(members)];
	int actor = object_of(measure, MAX_ACTORS);

	return (struct reading){ writer_format(writer, "memset(&a%d->trap, 0, sizeof(a%d->trap))",
					       actor, actor),
				 NULL, writer_format(writer, "a%d->trap.%s", actor, member),
				 writer_format(writer, "%s of a%d's SIGTRAPs", member, actor) };
}

static struct reading read_clock(struct writer *writer, const struct measure *measure)
{
	const char *value =
		measure->type ? writer_format(writer, "now_by(%u)", measure->type - 1) : "now()";

	return (struct reading){ writer_format(writer, "shared->step_start = %s", value),
				 .value = value,
				 .description =
					 measure->type ? "the event's clock" : "CLOCK_MONOTONIC" };
}

static struct reading read_constant(struct writer *writer, const struct measure *measure)
{
	int actor = object_of(measure, MAX_ACTORS), event = object_of(measure, MAX_EVENTS);
	const char *value, *description;

	switch (measure->kind) {
	case MEASURE_ID:
		value = writer_format(writer, "event_id(e%d)", event);
		description = writer_format(writer, "e%d's id", event);
		break;
	case MEASURE_PID:
	case MEASURE_TID:
		value = measure->object == EXECUTOR ?
				"getpid()" :
				writer_format(writer, "a%d->%stid", actor,
					      measure->kind == MEASURE_PID ? "leader->" : "");
		description = writer_format(writer, "%s's %s", c_performer(writer, measure->object),
					    measure->kind == MEASURE_PID ? "pid" : "tid");
		break;
	case MEASURE_CGROUP:
		template_use(writer->file, "cgroup_hierarchy");
		value = writer_format(writer, "cgroup_id(%d)", object_of(measure, MAX_CGROUPS));
		description = writer_format(writer, "cgroup%d's id", measure->object);
		break;
	case MEASURE_SYMBOL:
		value = c_symbol(writer, symbol_of(writer, measure));
		description =
			writer_format(writer, "the address of %s", symbol_of(writer, measure));
		break;
	default:
		value = description = "0";
	}
	return (struct reading){ .value = value, .description = description };
}

struct reading reading_of(struct writer *writer, const struct measure *measure)
{
	switch (measure->kind) {
	case MEASURE_RESULT:
		return (struct reading){ .description = writer_format(
						 writer, "the result of %s",
						 ops[step_of(writer, measure)->op].name) };
	case MEASURE_SIGNAL:
		return (struct reading){ .value = "shared->signal",
					 .description = "the signal that killed the actor" };
	case MEASURE_DATA:
		return read_data(writer, measure);
	case MEASURE_RECORDS ... MEASURE_MALFORMED:
		return read_ring(writer, measure);
	case MEASURE_POKE_BREAKS:
		template_use(writer->file, "collect_pokes");
		return (struct reading){ .value = "count_poke_breaks()",
					 .description = "TEXT_POKE records with wrong old bytes" };
	case MEASURE_RUNS ... MEASURE_STATE:
		return read_bpf(writer, measure);
	case MEASURE_SIGIO:
		return read_sigio(writer, measure);
	case MEASURE_TRAP:
		return read_trap(writer, measure);
	case MEASURE_TIME:
		return read_clock(writer, measure);
	case MEASURE_PAGE:
		return read_page(writer, measure);
	case MEASURE_ID ... MEASURE_SYMBOL:
	case MEASURE_NONE:
		break;
	}
	return read_constant(writer, measure);
}
