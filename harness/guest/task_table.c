#include "harness/guest/task_table.h"

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "harness/guest/actor.h"
#include "harness/guest/objects.h"
#include "harness/guest/reply.h"
#include "harness/guest/sys.h"

void tasks_start(void)
{
	shared->mailboxes[0].busy = 1;
	objects_start(actor_spawn(0, CLONE_FILES | SIGCHLD));
	if (state.alive)
		task_await(0);
}

int task_await(int actor)
{
	while (!mailbox_wait(&shared->mailboxes[actor])) {
		siginfo_t info = { 0 };

		waitid(P_PID, actor_tgid(actor), &info, WEXITED | WNOHANG | WNOWAIT);
		if (info.si_pid)
			return info.si_code == CLD_EXITED ? SIGKILL : info.si_status;
	}
	return 0;
}

char task_state(int tid)
{
	char path[32], status[128];

	snprintf(path, sizeof(path), "/proc/%d/stat", tid);
	return read_text(path, status, sizeof(status)) <= 0 ? 'Z' : strrchr(status, ')')[2];
}

void task_await_exit(int actor)
{
	int tid = actor_tid(actor), tgid = actor_tgid(actor);

	/* The kernel tells a parent nothing about one thread of several. */
	if (!state_has_threads(&state, actor))
		waitpid(tgid, NULL, 0);
	else
		while (!sys(tgkill, tgid, tid, 0) && task_state(tid) != 'Z')
			sleep_ns(1000000);
}

void tasks_observe(void)
{
	for_each_member(actor, state.started) {
		struct mailbox *mailbox = &shared->mailboxes[actor];

		if (!mailbox->trap.count)
			continue;
		reply_note(NOTE_TRAP, actor, &mailbox->trap, sizeof(mailbox->trap));
		if (mailbox->flooded)
			reply_note(NOTE_FLOOD, actor, NULL, 0);
		mailbox->trap.count = 0;
	}
}

void tasks_kill(void)
{
	for_each_member(actor, state.alive)
		kill(actor_tgid(actor), SIGKILL);
	for_each_member(actor, state.alive)
		waitpid(actor_tgid(actor), NULL, 0);
	for_each_member(actor, state.started)
		memset(&shared->mailboxes[actor], 0, offsetof(struct mailbox, call));
}
