/* textpoke: the records of changes to kernel text. */
#include "harness/oracle/rules/rules.h"

static const struct promise CHAIN = {
	.rule = RULE_TEXTPOKE,
	.text = "Each PERF_RECORD_TEXT_POKE holds the bytes that were there before, so that a "
		"decoder can follow the kernel's text (include/uapi/linux/perf_event.h)."
};
static const struct promise KPROBES = {
	.rule = RULE_TEXTPOKE,
	.text = "Every change that a kprobe makes is recorded: its out-of-line slot, its int3 "
		"or call, its jump, and the undoing of each (include/uapi/linux/perf_event.h)."
};

#define POKE_ADDRESS 8
#define POKE_OLD_LENGTH 16
#define POKE_NEW_LENGTH 18
#define POKE_BYTES 20
#define OPCODE_JUMP 0xe9
#define OPCODE_INT3 0xcc

/* How far into a system call's function the probes that we follow can reach. */
#define SITE_REACH 20

/* Time for the optimizer to remove a jump, and to wait for RCU Tasks before it frees the slots. */
#define OPTIMIZER_US 1500000

/* Turning on a tracer patches thousands of sites; we stop following before that gets slow. */
#define POKED_LIMIT 4096

static struct poked_byte *find_byte(struct judge *judge, const struct event *event,
				    uint64_t address)
{
	for (size_t i = 0; i < judge->poked_count; i++) {
		if (judge->poked[i].address == address && judge->poked[i].event == event->index)
			return &judge->poked[i];
	}
	return NULL;
}

static void forget(struct judge *judge, const struct event *event)
{
	for (size_t i = judge->poked_count; i--;) {
		if (judge->poked[i].event == event->index)
			judge->poked[i] = judge->poked[--judge->poked_count];
	}
}

static unsigned int count_kprobes(const struct model *model)
{
	unsigned int count = 0;

	for_each_event(event, model)
		count += event->alive && event->source.is_kprobe;
	for (int i = 0; i < MAX_PROBES; i++)
		count += model->probes[i].is_kprobe;
	for (int i = 0; i < MAX_PROGS; i++)
		count += model->progs[i].link.attached &&
			 model->progs[i].link.sites->source.is_kprobe;
	return count;
}

static bool opens_only_kprobe(const struct model *model)
{
	return !in_race(model) && model->block.steps->op == OP_OPEN &&
	       step_succeeded(model->block.seen) && model->block.steps->attr.type == TYPE_KPROBE &&
	       model->events[model->block.steps->event].source.kind == SOURCE_KPROBE &&
	       count_kprobes(model) == 1;
}

/* An ftrace site has no slot. The trampoline that the first such probe makes is kept for good. */
static bool is_own_change(const struct model *model, bool is_new_text)
{
	return opens_only_kprobe(model) &&
	       !(is_new_text &&
		 source_is_ftrace_site(&model->events[model->block.steps->event].source,
				       model->facts));
}

/* Gives false if the old bytes are not the last new ones. */
static bool follow(struct judge *judge, const struct event *event, const struct record *poke)
{
	uint64_t address = record_get(poke, POKE_ADDRESS, 8);
	size_t old_length = record_get(poke, POKE_OLD_LENGTH, 2);
	size_t new_length = record_get(poke, POKE_NEW_LENGTH, 2);
	bool agrees = true;

	for (size_t i = 0; i < MAX(old_length, new_length) && i < 256; i++) {
		struct poked_byte *byte = find_byte(judge, event, address + i);
		uint8_t old = record_get(poke, POKE_BYTES + i, 1);

		agrees &= !byte || i >= old_length || byte->current == old;
		if (byte && i >= new_length)
			*byte = judge->poked[--judge->poked_count];
		if (i >= new_length || (!byte && judge->poked_count >= POKED_LIMIT))
			continue;
		if (!byte) {
			byte = ARRAY_APPEND(judge->poked, judge->poked_count);
			*byte = (struct poked_byte){ .address = address + i,
						     .event = event->index,
						     .original = old,
						     .from_arming = is_own_change(judge->model,
										  !old_length),
						     .in_slot = !old_length };
		}
		byte->current = record_get(poke, POKE_BYTES + old_length + i, 1);
		byte->was_jump |= !i && byte->current == OPCODE_JUMP;
	}
	return agrees;
}

/*
 * A probe that an earlier program left to the optimizer is reused without any poke. So at an int3
 * site, we can only say that the slot and the int3 come together.
 */
static void check_arming(struct judge *judge, const struct event *watcher)
{
	const struct model *model = judge->model;
	const struct source *probe = &model->events[model->block.steps->event].source;
	bool at_ftrace_site = source_is_ftrace_site(probe, model->facts);
	struct check check =
		check_of(&KPROBES, "arming a kprobe is not recorded", watcher, NO_MEASURE);
	unsigned int slots = 0, sites = 0;

	for_each_record(poke, model) {
		if (poke->event != watcher->index || poke->type != PERF_RECORD_TEXT_POKE)
			continue;
		slots += !record_get(poke, POKE_OLD_LENGTH, 2);
		sites += record_get(poke, POKE_ADDRESS, 8) - probe->address < SITE_REACH &&
			 (at_ftrace_site ||
			  record_get(poke, POKE_BYTES + record_get(poke, POKE_OLD_LENGTH, 2), 1) ==
				  OPCODE_INT3);
	}
	if (!sites && !slots && !at_ftrace_site) {
		skipped(judge, RULE_TEXTPOKE, CAUSE_LINGERING_PROBE);
		return;
	}
	if (sites && (slots || at_ftrace_site)) {
		judged(judge, check, true);
		return;
	}
	expect_records(
		judge, check, watcher->rb, PERF_RECORD_TEXT_POKE,
		at_least(count_records(model, watcher->rb, watcher->index, PERF_RECORD_TEXT_POKE) +
			 1));
}

static bool is_probe_site(const struct model *model, uint64_t address)
{
	for_each_event(event, model) {
		if (event->source.kind == SOURCE_KPROBE &&
		    address - event->source.address < SITE_REACH)
			return true;
	}
	return false;
}

/* With no kprobe left, and no jump that awaits the optimizer, all is as it was. */
static void check_removal(struct judge *judge, const struct event *watcher)
{
	const struct model *model = judge->model;
	const struct step *step = model->block.steps;
	bool settled = step->op == OP_SLEEP && step->sleep_us >= OPTIMIZER_US &&
		       !model->block.seen->result;
	unsigned int left = 0, followed = 0;

	for (size_t i = 0; i < judge->poked_count; i++) {
		const struct poked_byte *byte = &judge->poked[i];

		if (byte->event != watcher->index ||
		    !(byte->in_slot || is_probe_site(model, byte->address)))
			continue;
		if (!byte->in_slot && byte->was_jump && !settled)
			return;
		if (!byte->from_arming)
			continue;
		if (!byte->in_slot &&
		    (byte->original == OPCODE_JUMP || byte->original == OPCODE_INT3))
			return;
		followed++;
		left += byte->in_slot || byte->current != byte->original;
	}
	if (!followed)
		return;
	expect_records(
		judge, check_of(&KPROBES, "removing a kprobe is not recorded", watcher, NO_MEASURE),
		watcher->rb, PERF_RECORD_TEXT_POKE,
		between(count_records(model, watcher->rb, watcher->index, PERF_RECORD_TEXT_POKE) +
				!!left,
			left ? UNBOUNDED : UNBOUNDED - 1));
	forget(judge, watcher);
}

/* The optimizer works on any CPU, and an event gets only its own CPU's records. */
static bool sees_every_poke(const struct model *model, const struct event *event)
{
	return model->facts->cpus == 1 && is_cpu_event(event) && event->cgroup == NONE &&
	       child_is_enabled(event, &event->children[event->ctx]) == YES &&
	       event_fully_seen(model, event) && !model->injected;
}

static void check_watcher(struct judge *judge, const struct event *watcher)
{
	const struct model *model = judge->model;

	for_each_record(poke, model) {
		if (poke->event == watcher->index && poke->type == PERF_RECORD_TEXT_POKE &&
		    poke->well_formed)
			expect_value(judge,
				     check_of(&CHAIN, "old bytes are not what was there", watcher,
					      note_measure(judge, MEASURE_POKE_BREAKS, poke->ring,
							   0, 0)),
				     !follow(judge, watcher, poke), 0);
	}
	if (opens_only_kprobe(model) && model->block.steps->event != watcher->index)
		check_arming(judge, watcher);
	else if (!count_kprobes(model))
		check_removal(judge, watcher);
}

void check_textpoke(struct judge *judge)
{
	for_each_event(event, judge->model) {
		if (!event->attr.text_poke)
			continue;
		if (sees_every_poke(judge->model, event)) {
			check_watcher(judge, event);
			continue;
		}
		forget(judge, event);
		if (count_records(judge->model, event->rb, event->index, PERF_RECORD_TEXT_POKE))
			skipped(judge, RULE_TEXTPOKE, CAUSE_UNSEEN_POKES);
	}
}
