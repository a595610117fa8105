#include "harness/guest/cast.h"

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "harness/guest/actor.h"
#include "harness/guest/reply.h"
#include "harness/guest/sys.h"

struct role cast[MAX_ACTORS];

bool role_has_threads(int actor)
{
	for (int other = 0; other < MAX_ACTORS; other++) {
		if (other != actor && role_is_alive(other) && cast[other].tgid == cast[actor].tgid)
			return true;
	}
	return false;
}

bool role_shares_memory(int actor)
{
	for (int other = 0; other < MAX_ACTORS; other++) {
		if (other != actor && role_is_alive(other) &&
		    cast[other].memory == cast[actor].memory)
			return true;
	}
	return false;
}

void cast_start(void)
{
	int tid;

	stage->mailboxes[0].busy = 1;
	tid = actor_spawn(0, CLONE_FILES | SIGCHLD);
	cast[0] = (struct role){ tid > 0 ? ROLE_READY : ROLE_GONE, tid, tid, tid, 0, NONE };
	if (tid > 0)
		cast_await(0);
}

int cast_await(int actor)
{
	while (!mailbox_wait(&stage->mailboxes[actor])) {
		siginfo_t info = { 0 };

		waitid(P_PID, cast[actor].tgid, &info, WEXITED | WNOHANG | WNOWAIT);
		if (info.si_pid)
			return info.si_code == CLD_EXITED ? SIGKILL : info.si_status;
	}
	return 0;
}

static bool is_zombie_or_gone(int tid)
{
	char path[32], status[128];

	snprintf(path, sizeof(path), "/proc/%d/stat", tid);
	return read_text(path, status, sizeof(status)) <= 0 || strrchr(status, ')')[2] == 'Z';
}

void cast_release_vfork_parent(int actor)
{
	if (cast[actor].vfork_parent != NONE)
		cast[cast[actor].vfork_parent].state = ROLE_READY;
	cast[actor].vfork_parent = NONE;
}

void cast_await_exit(int actor)
{
	struct role *role = &cast[actor];

	/* The kernel tells a parent nothing about one thread of several. */
	if (!role_has_threads(actor))
		waitpid(role->tgid, NULL, 0);
	else
		while (!sys(tgkill, role->tgid, role->tid, 0) && !is_zombie_or_gone(role->tid))
			sleep_ns(1000000);
	role->state = ROLE_GONE;
	cast_release_vfork_parent(actor);
}

void cast_observe(void)
{
	for (int actor = 0; actor < MAX_ACTORS; actor++) {
		struct mailbox *mailbox = &stage->mailboxes[actor];

		if (cast[actor].state == ROLE_UNUSED || !mailbox->trap.count)
			continue;
		reply_note(NOTE_TRAP, actor, &mailbox->trap, sizeof(mailbox->trap));
		if (mailbox->flooded)
			reply_note(NOTE_FLOOD, actor, NULL, 0);
		mailbox->trap.count = 0;
	}
}

void cast_dismiss(void)
{
	for (int actor = 0; actor < MAX_ACTORS; actor++) {
		if (role_is_alive(actor))
			kill(cast[actor].tgid, SIGKILL);
	}
	for (int actor = 0; actor < MAX_ACTORS; actor++) {
		struct mailbox *mailbox = &stage->mailboxes[actor];

		if (role_is_alive(actor))
			waitpid(cast[actor].tgid, NULL, 0);
		if (cast[actor].state != ROLE_UNUSED)
			memset(mailbox, 0, offsetof(struct mailbox, call));
	}
	memset(cast, 0, sizeof(cast));
}
