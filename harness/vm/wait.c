/* Waiting for a running guest, and reading its console. */
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "harness/vm/qemu.h"

#define EXACT_TICK_US 20000
#define POLLING_TICK_US 200

/* The first report is the one that matters, so the end of a flood is dropped. */
#define CONSOLE_LIMIT (1 << 20)
#define CONSOLE_FLOOD (64 << 20)

static size_t console_size(const struct qemu *qemu)
{
	struct stat status;

	return fstat(qemu->console_fd, &status) ? 0 : status.st_size;
}

static uint64_t work_done(const struct qemu *qemu)
{
	return __atomic_load_n(&qemu->shared->work, __ATOMIC_RELAXED);
}

static enum qemu_event last_words(struct qemu *qemu)
{
	while (!qemu->qmp.reset && !qmp_receive(&qemu->qmp))
		;
	return qemu->qmp.reset ? QEMU_RESET : QEMU_GONE;
}

/*
 * Host time is counted in ticks that ran out, not read from a clock, so that a suspended or starved
 * perfidy does not blame the guest.
 */
enum qemu_event qemu_wait(struct qemu *qemu, struct qemu_budget budget)
{
	bool exact = qemu->options->accel == ACCEL_EXACT;
	const long tick_us = exact ? EXACT_TICK_US : POLLING_TICK_US;
	uint64_t waited_us = 0, work = 0;

	for (;;) {
		struct pollfd fds[] = { { qemu->doorbell_fd, POLLIN }, { qemu->qmp.fd, POLLIN } };
		bool rang = false;
		char byte;

		if (qemu->qmp.reset)
			return QEMU_RESET;
		if (qemu->qmp.paused) {
			qemu->qmp.paused = false;
			return QEMU_PAUSED;
		}
		if (!ppoll(fds, ARRAY_SIZE(fds), &(struct timespec){ 0, tick_us * 1000 }, NULL))
			waited_us += tick_us;
		if (fds[0].revents) {
			rang = read(qemu->doorbell_fd, &byte, 1) == 1;
			if (!rang)
				return last_words(qemu);
		}
		if (fds[1].revents && qmp_receive(&qemu->qmp))
			return last_words(qemu);

		if (work != work_done(qemu))
			waited_us = 0;
		work = work_done(qemu);
		/* Before the ring, so that the verdict does not depend on when the host looked. */
		if (budget.work && work > budget.work)
			return QEMU_OVERRAN;
		if (exact ? rang : qemu->link->rings != qemu->rings) {
			qemu->rings = qemu->link->rings;
			return QEMU_RANG;
		}
		if ((budget.seconds && waited_us > budget.seconds * 1000000ULL) ||
		    console_size(qemu) > CONSOLE_FLOOD)
			return QEMU_OVERRAN;
	}
}

void qemu_answer(struct qemu *qemu)
{
	qemu->shared->work = 0;
	qemu->link->answered = qemu->rings;
	/* If QEMU is gone, the next wait finds out. */
	if (qemu->options->accel == ACCEL_EXACT)
		send(qemu->doorbell_fd, "", 1, MSG_NOSIGNAL);
}

char *qemu_take_console(struct qemu *qemu, size_t *size)
{
	size_t available = MIN(console_size(qemu), CONSOLE_LIMIT);
	char *text = xzalloc(available + 1);
	ssize_t got = available ? pread(qemu->console_fd, text, available, 0) : 0;

	*size = 0;
	if (got <= 0 || ftruncate(qemu->console_fd, 0))
		return text;
	for (ssize_t i = 0; i < got; i++) {
		if (text[i] && text[i] != '\r')
			text[(*size)++] = text[i];
	}
	text[*size] = '\0';
	return text;
}
