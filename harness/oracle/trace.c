#include "harness/oracle/trace.h"

#include <inttypes.h>
#include <string.h>

#include "harness/program/attr.h"
#include "harness/program/insns.h"

#define INDENT "       "
#define SHOWN_RECORDS 6
#define SHOWN_WORDS 12

static void trace_result(FILE *out, const struct step *step, const struct observed_step *seen)
{
	bool is_errno = seen->result < 0 && seen->result > -4096 && strerrorname_np(-seen->result);

	if (seen->status == STEP_SKIPPED)
		fputs(INDENT "skipped: something that it names does not exist here\n", out);
	else if (seen->status == STEP_KILLED)
		fprintf(out, INDENT "killed by signal %" PRId64 "\n", seen->result);
	else if (is_errno)
		fprintf(out, INDENT "failed: %s\n", strerrorname_np(-seen->result));
	else if (seen->result < 0 || step->op == OP_POLL || step->op == OP_EPOLL_WAIT ||
		 step->op == OP_GETFD || step->op == OP_IOCTL)
		fprintf(out, INDENT "result %" PRId64 "\n", seen->result);
	else if (seen->id)
		fprintf(out, INDENT "%s %" PRIu64 "\n", step->op == OP_FORK ? "tid" : "id",
			seen->id);
	if (!seen->data_size || seen->result < 0 || step->op == OP_HIT)
		return;
	fputs(INDENT "got", out);
	for (size_t i = 0; i < MIN(seen->data_size / 8, SHOWN_WORDS); i++)
		fprintf(out, step->op == OP_READ || step->op == OP_ID ? " %" PRIu64 : " %#" PRIx64,
			seen->data[i]);
	fputs(seen->data_size / 8 > SHOWN_WORDS ? " ...\n" : "\n", out);
}

static void trace_record(FILE *out, const struct record *record)
{
	const char *name = name_of(record_names, record->type);
	size_t chain = record->parts[PART_CALLCHAIN];

	fprintf(out, INDENT "%s %s, %u bytes",
		record->event == NONE ? "?" : event_names[record->event].name,
		name ?: "unknown record", record->size);
	if (record->parts[PART_TID])
		fprintf(out, ", tid %" PRIu64, record_get(record, record->parts[PART_TID] + 4, 4));
	if (record->parts[PART_IP])
		fprintf(out, ", ip %#" PRIx64, record_part(record, PART_IP));
	if (record->parts[PART_ADDR])
		fprintf(out, ", addr %#" PRIx64, record_part(record, PART_ADDR));
	if (record->type == PERF_RECORD_LOST)
		fprintf(out, ", lost %" PRIu64, record_get(record, 16, 8));
	if (record->type == PERF_RECORD_TEXT_POKE)
		fprintf(out, ", at %#" PRIx64 ", %" PRIu64 " to %" PRIu64 " bytes",
			record_get(record, 8, 8), record_get(record, 16, 2),
			record_get(record, 18, 2));
	for (size_t i = 0; chain && i < MIN(record_get(record, chain, 8), SHOWN_WORDS); i++)
		fprintf(out, "%s %" PRIx64, i ? "" : ", callchain",
			record_get(record, chain + 8 + 8 * i, 8));
	fputc('\n', out);
}

static void trace_notes(FILE *out, const struct model *model)
{
	const struct observed_step *seen = model->block.last;

	for (int i = 0; i < MAX_PROGS; i++) {
		if (seen->bpf[i])
			fprintf(out, INDENT "b%d ran %" PRIu64 " times\n", i,
				seen->bpf[i]->runs - model->progs[i].runs);
	}
	for (int i = 0; i < MAX_EVENTS; i++) {
		if (seen->sigio[i].in || seen->sigio[i].hup)
			fprintf(out, INDENT "e%d sent SIGIO: %u POLL_IN, %u POLL_HUP\n", i,
				seen->sigio[i].in, seen->sigio[i].hup);
		if (seen->signals[i].highest != seen->signals[i].lowest)
			fprintf(out, INDENT "as signals %u to %u\n", seen->signals[i].lowest,
				seen->signals[i].highest);
		else if (seen->signals[i].highest)
			fprintf(out, INDENT "as signal %u\n", seen->signals[i].highest);
	}
	for (int i = 0; i < MAX_ACTORS; i++) {
		if (seen->traps[i].count)
			fprintf(out, INDENT "a%d took %" PRIu64 " SIGTRAPs\n", i,
				seen->traps[i].count);
	}
}

void trace_block(FILE *out, const struct model *model)
{
	const struct block *block = &model->block;

	for (int i = 0; i < block->count; i++) {
		const struct insn_site *site = insn_site_of(&block->steps[i], model->facts);

		fprintf(out, "%4d %s ", block->first + i + 1, block->count > 1 ? "|" : " ");
		step_print(out, &block->steps[i]);
		fputc('\n', out);
		if (site)
			fprintf(out, INDENT "at %s+%u\n", site->function, site->offset);
		trace_result(out, &block->steps[i], &block->seen[i]);
	}
	if (model->stopped)
		return;
	for (size_t i = 0; i < MIN(model->record_count, SHOWN_RECORDS); i++)
		trace_record(out, &model->records[i]);
	if (model->record_count > SHOWN_RECORDS)
		fprintf(out, INDENT "and %zu more records\n", model->record_count - SHOWN_RECORDS);
	trace_notes(out, model);
}
