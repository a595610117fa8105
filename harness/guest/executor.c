#include "harness/guest/executor.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include "harness/guest/actor.h"
#include "harness/guest/boot.h"
#include "harness/guest/call.h"
#include "harness/guest/handlers.h"
#include "harness/guest/objects.h"
#include "harness/guest/reply.h"
#include "harness/guest/sys.h"
#include "harness/guest/task_table.h"
#include "harness/guest/timing.h"
#include "harness/guest/usage.h"

/* Time for every performer of a race to wake up and set its timer. */
#define RACE_LEAD_NS 200000

/* Longer than the kernel puts off any perf work: turning off its scheduler hooks takes 1 s. */
#define SETTLE_NS 1500000000
#define BUSY_BEFORE_REST_NS 400000000
#define REST_NS 60000000

/* Only the debug flavour has this. */
#define KASAN_STACKS "/sys/module/kernel/parameters/perfidy_kasan_stacks"

/* The executor keeps its own descriptors below these, and KCOV above. */
#define FIRST_PROGRAM_FD 24
#define LAST_PROGRAM_FD 999

/* A step, or the steps of a race block. */
struct block {
	const struct step *steps;
	int first; /* its index in the program */
	struct call *calls[MAX_ACTORS + 1]; /* NULL for a step that is skipped */
	int count;
};

static struct call own_call;

static const struct handler *handler_of(enum op op)
{
	static const struct handler *const subjects[] = {
		event_handlers, ring_handlers,	 bpf_handlers,	  task_handlers,  target_handlers,
		debug_handlers, system_handlers, notify_handlers, block_handlers, tracefs_handlers,
	};
	static const struct handler none;

	for (size_t i = 0; i < ARRAY_SIZE(subjects); i++) {
		const struct handler *handler = &subjects[i][op];

		if (handler->admit || handler->perform || handler->finish)
			return handler;
	}
	return &none;
}

/* Whether an earlier step of the race makes the same actor, event or descriptor as @step. */
static bool has_rival_maker(const struct block *block, const struct step *step)
{
	enum object kind = ops[step->op].makes;

	for (const struct step *rival = block->steps; rival < step; rival++) {
		if (!kind || ops[rival->op].makes != kind || !block->calls[rival - block->steps])
			continue;
		if (kind == OBJECT_ACTOR ? rival->task == step->task :
					   rival->event == step->event && step->event != NONE)
			return true;
	}
	return false;
}

static int descriptor_or_stand_in(int object, int (*descriptor)(int object))
{
	if (object < 0)
		return object == WRONG_FD ? NOT_AN_EVENT : -1;
	return descriptor(object);
}

/* A close cannot fail, and the steps that race with it must not be given its descriptor. */
static bool applies_at_once(const struct step *step)
{
	return ops[step->op].destroys == OBJECT_DESCRIPTOR;
}

static struct call *admit(const struct block *block, const struct step *step,
			  const struct wire_step *wire)
{
	struct call *call =
		step->actor == EXECUTOR ? &own_call : &shared->mailboxes[step->actor].call;

	if (wire->unsupported || !state_admits(&state, step) || has_rival_maker(block, step))
		return NULL;
	call->step = *step;
	call->handler = handler_of(step->op);
	call->wire = wire;
	call->index = block->first + (step - block->steps);
	call->fd = descriptor_or_stand_in(step->event, event_descriptor);
	call->other_fd = descriptor_or_stand_in(step->other, event_descriptor);
	call->prog_fd = descriptor_or_stand_in(step->prog, prog_descriptor);
	call->copies = step->actor == EXECUTOR ? 0 : state.actors[step->actor].copies;
	call->delay_ns = timing_next_delay();
	call->status = STEP_DONE;
	call->result = call->id = call->data_size = 0;
	call->usage = (struct wire_usage){ 0 };
	if (ops[step->op].has_attr) {
		call->attr = step->attr;
		call->attr.type = wire->type;
		call->attr.config = wire->config;
		call->attr.config1 = wire->config1;
		call->attr.config2 = wire->config2;
		memcpy((char *)&call->attr + WIRE_ATTR_SIZE, wire + 1, wire->payload_size);
	}
	if (call->handler->admit && !call->handler->admit(call))
		return NULL;
	if (applies_at_once(step))
		objects_apply(step, call);
	return call;
}

/* In a race, a step that starts later preempts those before it on the same CPU. */
static void set_priority(const struct call *call, struct call **rivals, int count)
{
	struct sched_param priority = { ACTOR_PRIORITY };

	for (int i = 0; i < count; i++)
		priority.sched_priority += rivals[i] && rivals[i]->step.at < call->step.at;
	sched_setparam(actor_tid(call->step.actor), &priority);
}

static void start_calls(struct call **calls, int count)
{
	uint64_t start = count > 1 ? now_ns() + RACE_LEAD_NS : 0;
	struct call *own = NULL;

	for (int i = 0; i < count; i++) {
		if (!calls[i])
			continue;
		calls[i]->start_ns = start;
		if (calls[i] == &own_call) {
			own = calls[i];
			continue;
		}
		if (count > 1)
			set_priority(calls[i], calls, count);
		mailbox_post(&shared->mailboxes[calls[i]->step.actor]);
		if (calls[i]->handler->alert)
			calls[i]->handler->alert(calls[i]);
	}
	if (own)
		call_perform(own);
}

static void await_call(struct call *call)
{
	int signal = task_await(call->step.actor);

	if (signal) {
		call->status = STEP_KILLED;
		call->result = signal;
	} else if (call->step.race) {
		set_priority(call, NULL, 0);
	}
}

static void finish_call(const struct step *step, struct call *call)
{
	if (call->status != STEP_DONE)
		return;
	if (call->result >= 0 && !applies_at_once(step))
		objects_apply(step, call);
	if (call->handler->finish)
		call->handler->finish(call);
}

/* Exits come last, so that they know of the threads that racing steps have made. */
static void end_calls(const struct block *block)
{
	struct call *const *calls = block->calls;

	for (int i = 0; i < block->count; i++) {
		if (calls[i] && calls[i] != &own_call && block->steps[i].op != OP_EXIT)
			await_call(calls[i]);
	}
	for (int i = 0; i < block->count; i++) {
		if (calls[i] && block->steps[i].op != OP_EXIT)
			finish_call(&block->steps[i], calls[i]);
	}
	for (int i = 0; i < block->count; i++) {
		if (calls[i] && block->steps[i].op == OP_EXIT) {
			task_await_exit(block->steps[i].actor);
			finish_call(&block->steps[i], calls[i]);
		}
	}
}

static void report_usage(struct call *call, uint64_t posted_ns, uint64_t answered_ns)
{
	call->usage.posted_ns = posted_ns;
	call->usage.answered_ns = answered_ns;
	reply_note(NOTE_USAGE, 0, &call->usage, sizeof(call->usage));
}

/* False if an actor was killed. */
static bool run_block(const struct step *steps, const struct wire_step *const *wires, int first,
		      int count)
{
	static const struct call skipped = { .status = STEP_SKIPPED };
	struct block block = { .steps = steps, .first = first, .count = count };
	uint64_t posted_ns, answered_ns;
	bool survived = true;

	for (int i = 0; i < count; i++)
		block.calls[i] = admit(&block, &steps[i], wires[i]);
	posted_ns = now_ns();
	start_calls(block.calls, count);
	end_calls(&block);
	if (steps->race)
		link_mark_step(LINK_RACE_ENDS);
	answered_ns = now_ns();
	for (int i = 0; i < count; i++) {
		survived &= !block.calls[i] || block.calls[i]->status != STEP_KILLED;
		reply_result(block.calls[i] ?: &skipped);
		if (block.calls[i])
			report_usage(block.calls[i], posted_ns, answered_ns);
		if (i == count - 1) {
			rings_observe();
			pages_observe();
			bpf_observe();
			notify_observe();
			tasks_observe();
			system_observe();
		}
		reply_commit();
	}
	return survived;
}

/* The steps of the running program. They are unpacked before a0 is forked, to spare page faults. */
static struct step steps[MAX_STEPS];
static const struct wire_step *wires[MAX_STEPS];

static void unpack_steps(const struct wire_request *request)
{
	const struct wire_step *next = (const void *)(request + 1);

	for (unsigned int i = 0; i < request->step_count; i++) {
		wire_unpack(&steps[i], next);
		wires[i] = next;
		next = (const void *)((const char *)(next + 1) + next->payload_size);
	}
}

static void run_steps(const struct wire_request *request)
{
	int total = request->step_count;

	for (int first = 0, end; first < total; first = end) {
		end = first + 1;
		while (end < total && end - first <= MAX_ACTORS && steps[end].race &&
		       steps[end].race == steps[first].race)
			end++;
		if (request->pause_before >= first && request->pause_before < end)
			guest_pause();
		if (!run_block(&steps[first], &wires[first], first, end - first))
			return;
	}
}

static void clean_up(void)
{
	tasks_kill();
	crowd_release();
	rings_reset();
	bpf_reset();
	sys(close_range, FIRST_PROGRAM_FD, LAST_PROGRAM_FD);
	events_reset();
	notify_reset();
	tracefs_reset();
	system_reset();
}

static uint64_t cpu_time_ns(void)
{
	struct rusage self, children;

	getrusage(RUSAGE_SELF, &self);
	getrusage(RUSAGE_CHILDREN, &children);
	timeradd(&self.ru_utime, &self.ru_stime, &self.ru_utime);
	timeradd(&self.ru_utime, &children.ru_utime, &self.ru_utime);
	timeradd(&self.ru_utime, &children.ru_stime, &self.ru_utime);
	return self.ru_utime.tv_sec * 1000000000ULL + self.ru_utime.tv_usec * 1000;
}

/*
 * The actors are real-time tasks, and the model relies on their running until they block. The
 * scheduler grants that only while it has 50 ms in each second for other tasks or for idling.
 */
static void rest_if_due(uint64_t busy_ns)
{
	static uint64_t busy_since_rest;

	busy_since_rest += busy_ns;
	if (busy_since_rest < BUSY_BEFORE_REST_NS)
		return;
	busy_since_rest = 0;
	sleep_ns(REST_NS);
}

void executor_run(const void *data, void *buffer, size_t capacity, volatile uint32_t *reply_size)
{
	static uint64_t cpu_time;
	static bool started;
	const struct wire_request *request = data;
	struct wire_reply *reply = reply_start(buffer, capacity, reply_size);

	if (!started) {
		started = true;
		target_install(request->target_code);
		while (dup(STDIN_FILENO) < FIRST_PROGRAM_FD - 1) /* fill the gaps among our own */
			;
		/* A program that runs alone, as a minimal one does, may end up in a report. */
		if (!request->settle)
			write_text(KASAN_STACKS, "0");
		cpu_time = cpu_time_ns();
	}
	unpack_steps(request);
	tasks_start();
	timing_start(request->timing);
	*reply = (struct wire_reply){ getpid(), actor_tid(0), now_ns() };
	run_steps(request);
	clean_up();
	reply->busy_ns = cpu_time_ns() - cpu_time;
	cpu_time += reply->busy_ns;
	rest_if_due(reply->busy_ns);
	if (request->settle)
		sleep_ns(SETTLE_NS);
}

void executor_setup(FILE *facts)
{
	const struct rlimit pending = { 512, 512 };
	sigset_t blocked;

	umask(0);
	prctl(PR_SET_TIMERSLACK, 1);
	fprintf(facts, "operations %d\n", OP_COUNT);
	tracefs_setup();
	system_setup(facts);
	survey_kernel(facts);
	usage_setup(facts);
	target_setup(facts);
	bpf_setup(facts);
	actor_prepare_process();

	/* Events' signals are collected after each step. */
	setrlimit(RLIMIT_SIGPENDING, &pending);
	sigfillset(&blocked);
	sigdelset(&blocked, SIGTRAP);
	sigdelset(&blocked, SIGUSR1);
	sigprocmask(SIG_BLOCK, &blocked, NULL);
}
