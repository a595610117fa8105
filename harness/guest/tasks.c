/* Operations on an actor's own task. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>

#include "harness/guest/actor.h"
#include "harness/guest/handlers.h"
#include "harness/guest/objects.h"
#include "harness/guest/sys.h"
#include "harness/guest/task_table.h"

static bool admit_fork(struct call *call)
{
	shared->mailboxes[call->step.task].busy = 1;
	return true;
}

static long perform_fork(struct call *call)
{
	static const unsigned long flags[] = {
		[FORK_PROCESS] = CLONE_PARENT | SIGCHLD,
		[FORK_THREAD] = CLONE_VM | CLONE_SIGHAND | CLONE_THREAD,
		[FORK_VFORK] = CLONE_PARENT | SIGCHLD | CLONE_VM | CLONE_VFORK,
		[FORK_NEWPID] = CLONE_PARENT | SIGCHLD | CLONE_NEWPID,
	};

	return actor_spawn(call->step.task, CLONE_FILES | flags[call->step.fork_kind]);
}

static void finish_fork(struct call *call)
{
	static const struct sched_param priority = { ACTOR_PRIORITY };
	int child = call->step.task;

	if (call->result < 0)
		return;
	if (call->step.race)
		sched_setparam(actor_tid(child), &priority);
	call->id = actor_tid(child);
	call->result = task_await(child);
	if (call->result)
		call->status = STEP_KILLED;
}

static long perform_exec(struct call *call)
{
	return actor_exec(&call->step);
}

static long perform_exit(struct call *call)
{
	(void)call;
	return sys(exit, 0);
}

static long perform_migrate(struct call *call)
{
	return pin_to_cpu(0, call->step.cpu);
}

/* Refuses the numbers that older kernels lacked, as container runtimes do: uretprobe is one. */
static long perform_seccomp(struct call *call)
{
	static struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, 335, 0, 2),
		BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, 424, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	static const struct sock_fprog program = { sizeof(filter) / sizeof(*filter), filter };

	(void)call;
	sys(prctl, PR_SET_NO_NEW_PRIVS, 1);
	return sys(seccomp, SECCOMP_SET_MODE_FILTER, 0, &program);
}

static long perform_setuid(struct call *call)
{
	(void)call;
	return sys(setresuid, UNPRIVILEGED_UID, UNPRIVILEGED_UID, UNPRIVILEGED_UID);
}

static long perform_sleep(struct call *call)
{
	return sleep_ns(call->step.sleep_us * 1000ULL);
}

const struct handler task_handlers[OP_COUNT] = {
	[OP_FORK] = { admit_fork, perform_fork, finish_fork },
	[OP_EXEC] = { NULL, perform_exec },
	[OP_EXIT] = { NULL, perform_exit },
	[OP_MIGRATE] = { NULL, perform_migrate },
	[OP_SECCOMP] = { NULL, perform_seccomp },
	[OP_SETUID] = { NULL, perform_setuid },
	[OP_SLEEP] = { NULL, perform_sleep },
};
