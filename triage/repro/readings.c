#include "triage/repro/readings.h"

#include "harness/program/attr.h"
#include "harness/program/wire.h"
#include "triage/repro/bpf.h"
#include "triage/repro/fit.h"
#include "triage/repro/meanings.h"
#include "triage/repro/tasks.h"
#include "triage/repro/values.h"

#define VALUE(...) ((struct reading){ .value = writer_format(writer, __VA_ARGS__) })

static struct reading read_inspection(struct writer *writer, const struct measure *measure)
{
	const size_t stride = sizeof(struct wire_inspection) / MAX_COPIES;
	unsigned int copy = measure->offset / stride % MAX_COPIES, at = measure->offset % stride;
	const char *copies = c_copies(writer, step_of(writer, measure)->actor);

	if (inspected_member(measure))
		return VALUE("%s[%u].%s", copies, copy, inspected_member(measure));
	return VALUE("field(&%s[%u], %u, %u)", copies, copy, MIN(at, 10),
		     MIN(size_of(measure), 12 - MIN(at, 10)));
}

static struct reading read_data(struct writer *writer, const struct measure *measure)
{
	const struct step *step = step_of(writer, measure);
	unsigned int offset = MIN(measure->offset, MAX_READ_SIZE - size_of(measure));

	if (step->op == OP_INSPECT)
		return read_inspection(writer, measure);
	if (step->op == OP_HIT || offset % 8 || size_of(measure) != 8)
		return VALUE("field(%s, %u, %u)", c_buffer(writer, step->actor), offset,
			     size_of(measure));
	return VALUE("%s[%u]", c_buffer(writer, step->actor), offset / 8);
}

static const char *record_type(struct writer *writer, const struct measure *measure)
{
	const char *name = name_of(record_names, measure->type);

	return name ? c_constant(writer, name, measure->type) :
		      writer_format(writer, "%u", measure->type);
}

static struct reading read_ring(struct writer *writer, const struct measure *measure)
{
	const char *ring = c_ring(writer, object_of(measure, MAX_EVENTS));
	struct reading reading;

	if (measure->kind == MEASURE_RECORDS)
		reading = VALUE("count_records(&%s, %s)", ring, record_type(writer, measure));
	else if (measure->kind == MEASURE_RECORD)
		reading = VALUE("record_field(&%s, %s, %d, %u, %u)", ring,
				record_type(writer, measure), measure->index, measure->offset,
				size_of(measure));
	else
		reading = VALUE("is_malformed(&%s)", ring);
	reading.mark = reading.update = writer_format(writer, "look(&%s)", ring);
	return reading;
}

/*
 * Which of a noisy event's records was wrong is a fact of the guest. In a sleep, the first and the
 * last may come while the task still runs.
 */
static const char *records_to_skip(struct writer *writer, const struct measure *measure,
				   const char *ring, const char *start)
{
	if (!noise_of(writer) || claim_of(writer)->base.kind == MEASURE_RECORD)
		return c_number(writer, measure->index);
	if (step_of(writer, measure)->op == OP_SLEEP)
		return writer_format(writer, "count_records(%s, %s, %s) / 2", ring, start,
				     record_type(writer, measure));
	return c_number(writer, writer->is_native ? 0 : measure->index);
}

static struct reading read_plain_record(struct writer *writer, const struct measure *measure,
					const char *ring, const char *start)
{
	const char *record = declare(writer, "struct perf_event_header *", "record", "");
	unsigned int end = measure->offset + size_of(measure);
	struct reading reading =
		VALUE("field(%s, %u, %u)", record, measure->offset, size_of(measure));

	if (measure->size == 2 && (measure->offset == 4 || measure->offset == HEADER_SIZE_OFFSET))
		reading = VALUE("%s->%s", record, measure->offset == 4 ? "misc" : "size");
	else if (!(measure->offset % 8) && size_of(measure) == 8)
		reading = VALUE("((__u64 *)%s)[%u]", record, measure->offset / 8);
	reading.update = writer_format(
		writer, "%s = find_record(%s, %s, %s, %s);\nif (!%s%s)\n\t%s", record, ring, start,
		record_type(writer, measure), records_to_skip(writer, measure, ring, start), record,
		end > 8 ? writer_format(writer, " || %s->size < %u", record, end) : "",
		writer->can_assert ? "SKIP(return, \"there is no such record\")" :
				     "return puts(\"PASS: there is no such record\") < 0");
	return reading;
}

static struct reading read_plain_ring(struct writer *writer, const struct measure *measure)
{
	const struct step *step = step_of(writer, measure);
	int event = object_of(measure, MAX_EVENTS);
	const char *ring = c_ring(writer, event), *start = declare(writer, "__u64", "start", "");
	struct reading reading;

	writer->is_unfit |= !set_has(writer->state.mapped, event) || !writer->ring_pages[event] ||
			    step->op == OP_MMAP;
	if (attr_of(writer, event).write_backward)
		template_use(writer->file, "backward");
	if (measure->kind == MEASURE_RECORDS)
		reading = VALUE("count_records(%s, %s, %s)", ring, start,
				record_type(writer, measure));
	else if (measure->kind == MEASURE_RECORD)
		reading = read_plain_record(writer, measure, ring, start);
	else
		reading = VALUE("is_malformed(%s, %s)", ring, start);
	reading.mark = writer_format(writer, "%s = %s", start, c_head(writer, event));
	return reading;
}

static struct reading read_sampled(struct writer *writer, const struct measure *measure)
{
	int event = object_of(measure, MAX_EVENTS);

	writer->is_unfit |= !set_has(writer->state.mapped, event) || !writer->ring_pages[event];
	if (!writer->is_plain)
		return VALUE("%uLL * count_all_samples(&%s)", measure->index,
			     c_ring(writer, event));
	if (attr_of(writer, event).write_backward)
		template_use(writer->file, "backward");
	return VALUE("%uLL * count_records(%s, 0, PERF_RECORD_SAMPLE)", measure->index,
		     c_ring(writer, event));
}

static struct reading read_page(struct writer *writer, const struct measure *measure)
{
	const struct page_field *field = page_field_of(measure);
	int event = object_of(measure, MAX_EVENTS);

	writer->is_unfit |= !set_has(writer->state.mapped, event);
	return VALUE("field(%s, %u, %u)", c_page(writer, event), field->offset, field->size);
}

static struct reading read_bpf(struct writer *writer, const struct measure *measure)
{
	struct reading reading =
		VALUE("states[%d].%s", object_of(measure, MAX_PROGS), state_member_of(measure));

	template_use(writer->file, "state_map");
	reading.is_difference = measure->kind == MEASURE_RUNS;
	return reading;
}

static struct reading read_sigio(struct writer *writer, const struct measure *measure)
{
	static const char *const members[] = { "in", "hup", "lowest", "highest" };
	const char *take =
		writer_format(writer, "take_signals(%d)", ASYNC_FD(object_of(measure, MAX_EVENTS)));
	unsigned int word = measure->offset / 4 % ARRAY_SIZE(members);
	struct reading reading =
		VALUE("%s.%s", take, !word && size_of(measure) == 8 ? "both" : members[word]);

	reading.mark = take;
	return reading;
}

static struct reading read_trap(struct writer *writer, const struct measure *measure)
{
	const char *trap = writer->is_plain ? "trap" :
					      writer_format(writer, "a%d->trap",
							    object_of(measure, MAX_ACTORS));
	struct reading reading = VALUE("%s.%s", trap, trap_member_of(measure));

	template_use(writer->file, "traps");
	/* One variable would take the signals of all threads. */
	writer->is_unfit |= state_has_threads(&writer->state, object_of(measure, MAX_ACTORS));
	reading.mark = writer_format(writer, "%s = 0", reading.value);
	return reading;
}

static struct reading read_clock(struct writer *writer, const struct measure *measure)
{
	struct reading reading =
		measure->type ? VALUE("now_by(%u)", measure->type - 1) : VALUE("now()");

	if (claim_is_about_the_step(claim_of(writer)))
		reading.mark = writer_format(writer, "%s = %s", c_kept(writer, "step_start"),
					     reading.value);
	return reading;
}

static struct reading read_constant(struct writer *writer, const struct measure *measure)
{
	int cgroup = object_of(measure, MAX_CGROUPS);
	const char *fd;

	switch (measure->kind) {
	case MEASURE_ID:
		fd = c_event_name(writer, object_of(measure, MAX_EVENTS), false);
		tasks_use_event(writer, object_of(measure, MAX_EVENTS));
		if (!writer->is_plain)
			return VALUE("event_id(%s)", fd);
		return (struct reading){
			.update = c_must_succeed(
				writer,
				writer_format(writer, "ioctl(%s, PERF_EVENT_IOC_ID, &%s)", fd,
					      declare(writer, "__u64", "id", "")),
				"PERF_EVENT_IOC_ID"),
			.value = "id"
		};
	case MEASURE_PID:
	case MEASURE_TID:
		if (measure->object == EXECUTOR)
			return VALUE("getpid()");
		return VALUE("%s", (measure->kind == MEASURE_PID ? c_pid : c_tid)(
					   writer, object_of(measure, MAX_ACTORS)));
	case MEASURE_CGROUP:
		if (writer->is_plain) {
			template_use(writer->file, "mount_cgroups");
			return VALUE("inode_of(%s)", c_cgroup(writer, cgroup, ""));
		}
		template_use(writer->file, "cgroup_hierarchy");
		return VALUE("cgroup_id(%d)", cgroup);
	case MEASURE_SYMBOL:
		return VALUE("%s", c_symbol(writer, symbol_of(writer, measure)));
	default:
		return VALUE("0");
	}
}

int reader_of(const struct writer *writer, const struct measure *measure)
{
	if (measure->kind == MEASURE_TRAP)
		return object_of(measure, MAX_ACTORS);
	return measure->kind <= MEASURE_DATA ? step_of(writer, measure)->actor : EXECUTOR;
}

bool needs_mark(const struct measure *measure)
{
	return (measure->kind >= MEASURE_RECORDS && measure->kind <= MEASURE_MALFORMED) ||
	       measure->kind == MEASURE_RUNS || measure->kind == MEASURE_SIGIO ||
	       measure->kind == MEASURE_TRAP || measure->kind == MEASURE_TIME;
}

struct reading reading_of(struct writer *writer, const struct measure *measure)
{
	switch (measure->kind) {
	case MEASURE_RESULT:
		return (struct reading){ 0 };
	case MEASURE_SIGNAL:
		return VALUE("shared->signal");
	case MEASURE_DATA:
		return read_data(writer, measure);
	case MEASURE_RECORDS ... MEASURE_MALFORMED:
		return (writer->is_plain ? read_plain_ring : read_ring)(writer, measure);
	case MEASURE_POKE_BREAKS:
		template_use(writer->file, "collect_pokes");
		return VALUE("count_poke_breaks()");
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
	case MEASURE_SAMPLED:
		return read_sampled(writer, measure);
	case MEASURE_ID ... MEASURE_SYMBOL:
	case MEASURE_NONE:
		break;
	}
	return read_constant(writer, measure);
}
