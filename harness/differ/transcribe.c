/* Goes through a run step by step. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "harness/differ/parts.h"
#include "harness/oracle/console/console.h"
#include "harness/program/attr.h"

#define SECOND 1000000000ULL
#define SHORTEST_HRTIMER 10000 /* perf_swevent_hrtimer() raises a shorter period to this */
#define LOG_LIMIT 512
#define DATA_LIMIT 64

#define MEMBER(type, member) #member, offsetof(type, member), sizeof(((type *)0)->member)
#define STATE(member) ((struct slice){ MEMBER(struct bpf_state, member) })

static void follow_period(struct scribe *scribe, const struct opened_event *event, uint64_t value)
{
	uint64_t period = event->attr.freq && value ? SECOND / value : value;

	if (!value || pace_of(scribe, event) != PACE_TIMER)
		return;
	if (event->source.kind == SOURCE_CLOCK)
		period = MAX(period, SHORTEST_HRTIMER);
	else
		scribe->transcript->has_frequency |= event->attr.freq;
	scribe->transcript->has_timer = true;
	scribe->transcript->shortest_period = MIN(scribe->transcript->shortest_period, period ?: 1);
}

static void follow_open(struct scribe *scribe, const struct step *step, uint64_t id)
{
	struct opened_event *event = &scribe->events[step->event];
	bool has_leader = step->other >= 0 && !(step->open_flags & PERF_FLAG_FD_NO_GROUP);

	*event = (struct opened_event){ .step = scribe->step,
					.attr = attr_as_copied(&step->attr),
					.id = id,
					.leader = has_leader ? step->other : step->event };
	event->source = source_of_event(step, &event->attr, scribe->facts, scribe->probes);
	set_put(&scribe->rings[step->event].writers, step->event, true);
	if (step->other >= 0 && step->open_flags & PERF_FLAG_FD_OUTPUT)
		set_put(&scribe->rings[step->other].writers, step->event, true);
	follow_period(scribe, event, event->attr.sample_period);
	/* perf_swevent_init_hrtimer() turns a frequency into a period, for IOC_PERIOD too. */
	if (event->source.kind == SOURCE_CLOCK)
		event->attr.freq = 0;
}

/* A ring is reached through any event that writes to it. */
static void follow_redirection(struct scribe *scribe, const struct step *step)
{
	for (int ring = 0; ring < MAX_EVENTS; ring++) {
		if (set_has(scribe->rings[ring].writers, step->other))
			scribe->rings[ring].writers |= BIT(step->event);
	}
}

static void follow_attachment(struct scribe *scribe, const struct step *step)
{
	struct loaded_prog *prog = &scribe->progs[step->prog];
	enum pace pace = PACE_TASKS;

	if (step->event != NONE) {
		pace = pace_of(scribe, &scribe->events[step->event]);
	} else if (step->op == OP_LINK_MULTI) {
		struct source sources[MAX_LINK_SITES];
		unsigned int count = sources_of_multi_link(
			step, scribe->facts, scribe->state.progs[step->prog]->multi, sources);

		for (pace = PACE_HITS; count--;)
			pace = source_is_async(&sources[count]) ? PACE_TASKS : pace;
	}
	prog->pace = MAX(prog->pace, pace);
}

/* Remembers what a step that succeeded has made. */
static void follow(struct scribe *scribe, const struct step *step, uint64_t id)
{
	state_apply(&scribe->state, step);
	if (step->op == OP_OPEN)
		follow_open(scribe, step, id);
	else if (step->op == OP_PERIOD)
		follow_period(scribe, &scribe->events[step->event], step->period);
	else if (step->op == OP_SET_OUTPUT)
		follow_redirection(scribe, step);
	else if (step->op == OP_MUNMAP)
		scribe->rings[step->event].page = NULL;
	else if (step->op == OP_FORK)
		scribe->tids[step->task] = id;
	else if (step->op == OP_DEFINE)
		scribe->probes[step->probe] = source_of_definition(step, scribe->facts, id);
	else if (step->op == OP_ARRAY_PUT && step->array_slot == SLOT_COUNTER)
		scribe->array_counter = step->event;
	else if (step->op == OP_BPF)
		scribe->progs[step->prog].id = id;
	else if (step->prog >= 0 && (step->op == OP_SET_BPF || ops[step->op].makes == OBJECT_LINK))
		follow_attachment(scribe, step);
}

static void note_result(struct scribe *scribe, const char *of, int64_t result)
{
	const struct view view = view_of(scribe, of, MEASURE_RESULT, 0);
	struct claim *claim =
		&note_value(scribe, &view, (struct slice){ "the result" }, NATURE_RESULT, result)
			 ->claim;

	if (result > RESULT_KILLED(0xff))
		return;
	claim->seen.kind = result >= RESULT_KILLED(0) ? MEASURE_SIGNAL : MEASURE_NONE;
	claim->low = claim->high = result - RESULT_KILLED(0);
}

static void note_traced(struct scribe *scribe, const struct step *step, const struct view *view)
{
	const struct source *probe = &scribe->probes[step->probe];
	const struct source source =
		probe->is_eprobe ? source_under_eprobe(probe->definition, scribe->facts) : *probe;

	if (!source_is_async(&source) && !source_is_async(&scribe->probes[!step->probe]))
		note_number(scribe, view, word_at("the number of lines", 0), NATURE_COUNT);
}

static void note_data(struct scribe *scribe, const struct step *step,
		      const struct observed_step *seen)
{
	struct view view = view_of(scribe, ops[step->op].name, MEASURE_DATA, 0);

	view.event = step->event;
	view.bytes = seen->data;
	view.size = seen->data_size;
	if (step->op == OP_READ) {
		note_counters(scribe, &view, 0, PACE_HITS);
	} else if (step->op == OP_ID) {
		note_event_id(scribe, &view, word_at("the id", 0));
	} else if (step->op == OP_QUERY_BPF) {
		note_bytes(scribe, &view, (struct slice){ "prog_cnt", 4, 4 });
		for (size_t i = 0; i < MAX_PROGS; i++) {
			const struct view each = view_nth(&view, i);

			note_prog_id(scribe, &each, (struct slice){ "an id", 8 + 4 * i, 4 });
		}
	} else if (step->op == OP_SIGWAIT) {
		for (size_t at = 0; at < view.size; at += 8) {
			const struct view each = view_nth(&view, at);

			note_number(scribe, &each, word_at("the number of signals", at),
				    nature_at(scribe, PACE_TASKS));
		}
	} else if (step->op == OP_TRACED) {
		note_traced(scribe, step, &view);
	} else if (step->op == OP_HIT) {
		/* A signal's frame may fall on the last words of the red zone. */
		for (size_t at = 0; at < offsetof(struct wire_damage, red_zone) + 8; at += 8) {
			const struct view each = view_nth(&view, at);

			note_bytes(scribe, &each, word_at("the damage to the caller", at));
		}
	} else if (step->op == OP_INSPECT || step->op == OP_IOCTL || step->op == OP_MUNMAP ||
		   step->op == OP_FORK_RING) {
		for (size_t at = 0; at < MIN(view.size, DATA_LIMIT); at += 4) {
			const struct view each = view_nth(&view, at);

			note_bytes(scribe, &each, (struct slice){ "the data", at, 4 });
		}
	}
}

static void note_last_run(struct scribe *scribe, const struct view *view)
{
	int counter = scribe->array_counter;
	enum nature nature =
		counter == NONE ? NATURE_COUNT : count_nature(scribe, &scribe->events[counter]);

	note_address(scribe, view, STATE(ip));
	note_address(scribe, view, STATE(addr));
	note_address(scribe, view, STATE(data_ip));
	note_address(scribe, view, STATE(data_addr));
	note_bytes(scribe, view, STATE(period));
	note_bytes(scribe, view, STATE(stack_size));
	note_address(scribe, view, STATE(stack_top));
	note_bytes(scribe, view, STATE(output_result));
	note_bytes(scribe, view, STATE(read_result));
	note_number(scribe, view, STATE(counter), nature);
	note_number(scribe, view, STATE(plain_counter), nature);
	note_number(scribe, view, STATE(enabled), NATURE_TIME);
	note_number(scribe, view, STATE(running), NATURE_TIME);
}

static void note_bpf(struct scribe *scribe, int index, const struct bpf_state *state)
{
	struct loaded_prog *prog = &scribe->progs[index];
	struct view view = view_of(scribe, "a BPF program", MEASURE_RUNS, index);

	note_value(scribe, &view, (struct slice){ "the number of runs" },
		   nature_at(scribe, prog->pace), state ? state->runs - prog->runs : 0);
	if (!state)
		return;
	prog->runs = state->runs;
	view.measure.kind = MEASURE_STATE;
	view.bytes = state;
	view.size = sizeof(*state);
	note_bytes(scribe, &view, STATE(cookie));
	if (prog->pace == PACE_HITS)
		note_last_run(scribe, &view);
}

static void note_signals(struct scribe *scribe, int event, const struct observed_step *seen)
{
	const uint32_t words[] = { seen->sigio[event].in, seen->sigio[event].hup,
				   seen->signals[event].lowest, seen->signals[event].highest };
	struct view view = view_of(scribe, "an event's signals", MEASURE_SIGIO, event);
	struct observable *hangups;

	view.event = event;
	view.bytes = words;
	view.size = sizeof(words);
	note_number(scribe, &view, (struct slice){ "the POLL_IN count", 0, 4 },
		    nature_at(scribe, PACE_TASKS));
	hangups = note_value(scribe, &view, (struct slice){ "the POLL_HUP count", 4, 4 },
			     NATURE_COUNT, seen->sigio[event].hup);
	hangups->is_timed = pace_of(scribe, &scribe->events[event]) == PACE_TIMER;
	if (!seen->signals[event].highest)
		return;
	note_bytes(scribe, &view, (struct slice){ "the lowest number", 8, 4 });
	note_bytes(scribe, &view, (struct slice){ "the highest number", 12, 4 });
}

static void note_traps(struct scribe *scribe, int actor, const struct wire_trap *trap)
{
	struct view view = view_of(scribe, "SIGTRAP", MEASURE_TRAP, actor);

	view.bytes = trap;
	view.size = sizeof(*trap);
	note_number(scribe, &view, word_at("the count", 0), nature_at(scribe, PACE_TASKS));
	if (!trap->count)
		return;
	note_bytes(scribe, &view, word_at("si_perf_data", offsetof(struct wire_trap, data)));
	note_bytes(scribe, &view, word_at("si_perf_type", offsetof(struct wire_trap, type)));
	note_address(scribe, &view, word_at("si_addr", offsetof(struct wire_trap, addr)));
}

static void note_effects(struct scribe *scribe, const struct observed_step *seen)
{
	for_each_member(prog, scribe->state.ever_loaded)
		note_bpf(scribe, prog, seen->bpf[prog]);
	for_each_member(ring, scribe->state.mapped) {
		note_ring(scribe, ring, &seen->rings[ring], seen->pages[ring]);
		note_page(scribe, ring, seen->pages[ring]);
	}
	for_each_member(event, scribe->state.ever_opened)
		note_signals(scribe, event, seen);
	for_each_member(actor, scribe->state.started)
		note_traps(scribe, actor, &seen->traps[actor]);
}

/* False if the rest of the run cannot be read. */
static bool note_step(struct scribe *scribe, bool ends_block)
{
	const struct step *step = &scribe->program->steps[scribe->step];
	const struct observed_step *seen = &scribe->observations->steps[scribe->step];
	bool has_succeeded = step_succeeded(seen);

	/* The guest skips a step whose objects never existed, unless its memory is corrupt. */
	if (has_succeeded &&
	    ((step->event != NONE &&
	      set_has(scribe->state.ever_opened, step->event) == (step->op == OP_OPEN)) ||
	     (step->other >= 0 && !set_has(scribe->state.ever_opened, step->other)) ||
	     (step->prog >= 0 &&
	      set_has(scribe->state.ever_loaded, step->prog) == (step->op == OP_BPF)) ||
	     (step->probe != NONE &&
	      set_has(scribe->state.ever_defined, step->probe) == (step->op == OP_DEFINE))))
		return false;
	note_builds(scribe, step);
	note_result(scribe, ops[step->op].name,
		    seen->status == STEP_SKIPPED ? RESULT_SKIPPED :
		    seen->status == STEP_KILLED	 ? RESULT_KILLED(seen->result) :
						   seen->result);
	if (has_succeeded)
		follow(scribe, step, seen->id);
	if (has_succeeded && seen->data_size)
		note_data(scribe, step, seen);
	if (ends_block && !seen->flooded)
		note_effects(scribe, seen);
	return !seen->flooded;
}

/* Without its prefixes, and with N for each word that has a digit. */
static void print_line(FILE *out, const char *line, const char *end)
{
	while (line < end && *line == '[' && memchr(line, ']', end - line))
		line = strchr(line, ']') + 1;
	for (line += *line == ' '; line < end;) {
		size_t length = 0, letters = strcspn(line, "0123456789");

		while (isalnum((unsigned char)line[length]))
			length++;
		if (letters < length)
			fputc('N', out);
		else
			fprintf(out, "%.*s", (int)(length ?: 1),
				isprint((unsigned char)*line) ? line : "?");
		line += length ?: 1;
	}
}

/* The titles of the kernel's reports or, if it made none, its lines. */
static void note_log(struct scribe *scribe, const char *console)
{
	const struct view view = view_of(scribe, "the log", MEASURE_NONE, 0);
	struct console_reports reports = { 0 };
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (*console)
		console_parse(console, strlen(console), &reports);
	for (size_t i = 0; i < reports.count; i++)
		fprintf(out, "%s%s", i ? "; " : "", reports.list[i].title);
	for (const char *line = console; !reports.count && *line && ftell(out) < LOG_LIMIT;) {
		const char *end = strchrnul(line, '\n');

		fputs(line > console ? "; " : "", out);
		print_line(out, line, end);
		line = end + !!*end;
	}
	fclose(out);
	console_reports_free(&reports);
	note_name(scribe, &view, (struct slice){ LOG_TEXT },
		  *scribe_keep(scribe, text) ? text : LOG_SILENCE);
}

static void note_ending(struct scribe *scribe, const struct evidence *evidence)
{
	int count = scribe->program->count, ended = scribe->observations->count;
	int64_t result = evidence->end == RUN_ENDED ? 0 :
			 evidence->end == RUN_HUNG  ? RESULT_HUNG :
						      RESULT_CRASHED;

	scribe->step = ended;
	if (ended < count && result) {
		note_builds(scribe, &scribe->program->steps[ended]);
		note_result(scribe, ops[scribe->program->steps[ended].op].name, result);
	}
	scribe->step = count;
	if (ended == count) {
		note_result(scribe, "closing what is left", result);
		scribe->transcript->list[scribe->transcript->count - 1].claim.seen.kind =
			MEASURE_NONE;
	}
	note_log(scribe, evidence->console);
}

struct transcript *transcribe(const struct evidence *evidence, const struct facts *facts,
			      const struct facts *other)
{
	AUTO_FREE struct observations *observations = xzalloc(sizeof(*observations));
	struct scribe scribe = { .transcript = xzalloc(sizeof(*scribe.transcript)),
				 .program = evidence->program,
				 .observations = observations,
				 .facts = facts,
				 .other = other,
				 .array_counter = NONE };
	unsigned int block_end = 0;
	uint64_t start;

	observations_parse(observations, evidence->reply, evidence->reply_size,
			   evidence->program->count);
	state_init(&scribe.state);
	scribe.tids[0] = observations->header.first_actor_pid;
	scribe.transcript->shortest_period = SHORTEST_TICK;
	start = observations->header.start_ns;
	for (unsigned int i = 0; i < observations->count; i++) {
		scribe.step = i;
		block_end = i < block_end ? block_end : program_block_end(evidence->program, i);
		scribe.transcript->durations[i] = (uint32_t)(observations->steps[i].end_ns - start);
		start = observations->steps[i].end_ns;
		if (!note_step(&scribe, i + 1 == block_end))
			break;
	}
	note_ending(&scribe, evidence);
	return scribe.transcript;
}
