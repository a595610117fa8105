/* Tasks that stay inside a kernel function from one step to another. Nothing else calls ppoll(). */
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "harness/guest/actor.h"
#include "harness/guest/handlers.h"
#include "harness/guest/objects.h"
#include "harness/guest/sys.h"
#include "harness/guest/task_table.h"

#define LOOK_AGAIN_NS 20000

static int crowd[MAX_CROWD], crowd_size;

static long perform_block(struct call *call)
{
	shared->mailboxes[call->step.actor].blocks = true;
	return 0;
}

/* On the other CPU, it may still be on its way. */
static void finish_block(struct call *call)
{
	while (!strchr("SZ", task_state(actor_tid(call->step.actor))))
		sleep_ns(LOOK_AGAIN_NS);
}

static void alert_wake(struct call *call)
{
	sys(tkill, actor_tid(call->step.actor), WAKE_SIGNAL);
}

static long perform_wake(struct call *call)
{
	(void)call;
	return 0;
}

static int stand_by(void *unused)
{
	return sys(ppoll, unused, 0, NULL, NULL);
}

void crowd_release(void)
{
	while (crowd_size) {
		kill(crowd[--crowd_size], SIGKILL);
		waitpid(crowd[crowd_size], NULL, 0);
	}
}

/* At an actor's priority, each runs until it blocks. */
static long perform_crowd(struct call *call)
{
	static const struct sched_param priority = { ACTOR_PRIORITY };
	static uint64_t stacks[MAX_CROWD][32] __attribute__((aligned(16)));

	crowd_release();
	for (; crowd_size < call->step.crowd; crowd_size++) {
		crowd[crowd_size] = clone(stand_by, &stacks[crowd_size] + 1,
					  CLONE_VM | CLONE_FILES | CLONE_SIGHAND | SIGCHLD, NULL);
		if (crowd[crowd_size] < 0)
			return -errno;
		sched_setscheduler(crowd[crowd_size], SCHED_FIFO, &priority);
	}
	return 0;
}

const struct handler block_handlers[OP_COUNT] = {
	[OP_BLOCK] = { .perform = perform_block, .finish = finish_block },
	[OP_WAKE] = { .perform = perform_wake, .alert = alert_wake },
	[OP_CROWD] = { .perform = perform_crowd },
};
