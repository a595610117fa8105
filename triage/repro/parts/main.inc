//=
/* The test itself starts here. */

//> variables

//> functions

static void steps(int line)
{
	switch (line) {
	case 0:
//> preamble

//> steps
		break;
	}
}

//> promise

/* The test ends here. The rest runs it and cleans up. */

static enum status verdict = UNTESTED;
static char reason[512];

/* An attempt that could not test does not undo what an earlier one found. */
static __attribute__((format(printf, 2, 3))) void conclude(enum status status, const char *format,
							   ...)
{
	va_list args;

	if (status == UNTESTED && verdict != UNTESTED)
		return;
	verdict = status;
	va_start(args, format);
	vsnprintf(reason, sizeof(reason), format, args);
	va_end(args);
}

//= judge_by_value
static void judge(bool ended)
{
	long long value = shared->seen; //! .base
	long long value = (__u64)shared->seen - shared->base; //? .base

	if (!shared->finished)
		conclude(UNTESTED, "%s", ended ? shared->complaint : "the steps did not end");
	else if (shared->no_record) //? record_field
		conclude(PASSES, "%s: there is no such record", MEASURED); //? record_field
	else
		conclude(is_right(value) ? PASSES : SHOWS, "%s: expected %s, seen %lld", MEASURED, //! hexadecimal
		conclude(is_right(value) ? PASSES : SHOWS, "%s: expected %s, seen %#llx", MEASURED, //? hexadecimal
			 EXPECTED, value);
	if (shared->finished && shared->seen) //? .bound
		conclude(verdict, "%s: expected %s (%lld), seen %lld", MEASURED, EXPECTED, shared->bound, value); //? .bound
	if (shared->finished && value < 0) //? is_result
		conclude(verdict, "%s: expected %s, seen \"%s\"", MEASURED, EXPECTED, strerror(-value)); //? is_result
}

//= judge_by_time
static void judge(bool ended)
{
	if (ended && !shared->finished)
		conclude(UNTESTED, "%s", shared->complaint);
	else
		conclude(ended ? PASSES : SHOWS, "expected the steps to end within %d s, seen %s",
			 TIME_LIMIT, ended ? "them end" : "a hang");
}

//= judge_by_log
static int kernel_log;

static void open_kernel_log(void)
{
	kernel_log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK);
	if (kernel_log < 0 || lseek(kernel_log, 0, SEEK_END) < 0)
		err(UNTESTED, "cannot test: /dev/kmsg");
	/* Many reports are printed only once in a boot. */
	write_file("/sys/kernel/debug/clear_warn_once", "1");
}

/* Whether each word of the report has appeared in the log by now. */
static bool log_has_report(void)
{
	static bool found[sizeof(report_words) / sizeof(*report_words)];
	char line[8192];
	ssize_t length;

	while ((length = read(kernel_log, line, sizeof(line) - 1)) > 0 ||
	       (length && errno == EPIPE)) {
		line[length > 0 ? length : 0] = '\0';
		for (size_t i = 0; i < sizeof(found); i++)
			found[i] |= strstr(line, report_words[i]) != NULL;
	}
	return !memchr(found, false, sizeof(found));
}

/* Deferred work and the kernel's watchdogs report late. */
static void watch_log(int seconds)
{
	long long deadline = now() + seconds * SECOND;

	while (!log_has_report() && now() < deadline)
		usleep(50000);
	if (log_has_report())
		conclude(SHOWS, "expected a clean kernel log, seen the report; see dmesg");
}

static void judge(bool ended)
{
	if (ended && shared->finished)
		conclude(PASSES, "expected a clean kernel log, seen no such report");
	else
		conclude(UNTESTED, "no report, but %s", ended ? shared->complaint : "a hang");
	watch_log(ended ? 0 : 150);
}

//= judge_nothing
static void judge(bool ended)
{
	conclude(UNTESTED, "the steps %s, but this program cannot check the promise",
		 ended && shared->finished ? "ran" : "did not all run");
}

//=
/* The memory and signal handlers that actors inherit. */
static void prepare_process(void)
{
	struct sigaction trap = { .sa_sigaction = on_trap, .sa_flags = SA_SIGINFO | SA_RESTART }; //? traps
	int flags = MAP_SHARED | MAP_FIXED | MAP_ANONYMOUS, fd = -1; //! exec_again
	int flags = MAP_SHARED | MAP_FIXED, fd = open("shared", O_RDWR | O_CREAT, 0666); //? exec_again

	if (fd < 0 || ftruncate(fd, sizeof(*shared))) //? exec_again
		err(UNTESTED, "cannot test: shared"); //? exec_again
	if (mmap(shared, sizeof(*shared), PROT_READ | PROT_WRITE, flags, fd, 0) == MAP_FAILED ||
	    map_at(VARIABLES, PAGE, PROT_READ | PROT_WRITE) || //? variables
	    map_at(FAULT_PAGES, 64 * PAGE, PROT_READ | PROT_WRITE) || //? fault_pages
	    map_at(0x31000000, 4 * STACK_SIZE, PROT_READ | PROT_WRITE))
		err(UNTESTED, "cannot test: mmap");
	close(fd); //? exec_again
	sigaddset(&trap.sa_mask, SIGILL); /* its handler needs the target's context */ //? traps
	sigaction(SIGTRAP, &trap, NULL); //? traps
	expect_sigill(); //? TARGET_ILLEGAL
	signal(SIGUSR1, on_sigusr1); //? hit_in_handler
	signal(SIGUSR2, on_sigusr2); //? .blocks
}

//= exec_again
static void resume(int number)
{
	/* The descriptor table is a private copy now, which would keep every event alive. */
	syscall(SYS_close_range, 3, ~0U, 0);
	prepare_process();
	executed = &shared->actors[number];
	must(map_target(TARGET_FILE, 0)); //? TARGET_FILE
	mask_traps(SIG_UNBLOCK);
	serve(executed);
}

//=
static int null_device;

static void conduct(void)
{
	struct actor *first = shared->actors;

	setpgid(0, 0);
	/* A task that hangs must not keep a pipe to our caller open. */
	for (int fd = 0; fd < 3; fd++)
		dup2(null_device, fd);
	must(spawn(first, SIGCHLD));
	wait_for(first);
	must(sched_setscheduler(first->tid, SCHED_FIFO, &(struct sched_param){ PRIORITY }));
	steps(0);
	shared->finished = true;
	_exit(0);
}

static bool interrupted;

/* Reaps @child, or all children if it is -1. False if time runs out or a signal says to stop. */
static bool reap(pid_t child, int seconds)
{
	const struct timespec patience = { .tv_sec = seconds };
	int number = SIGCHLD;
	sigset_t set;
	pid_t ended;

	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	sigaddset(&set, SIGHUP);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	while (number == SIGCHLD && (ended = waitpid(child, NULL, WNOHANG)) >= 0) {
		if (!ended)
			number = sigtimedwait(&set, NULL, &patience);
	}
	interrupted |= number > 0 && number != SIGCHLD;
	return number == SIGCHLD;
}

/* The executor is a child, so that its hang or death is seen too. False if anything hung. */
static bool run_once(void)
{
	pid_t child;
	bool ended;

	memset(shared, 0, sizeof(*shared));
	srandom(attempt); //? RACE
	child = fork();
	if (child < 0)
		err(UNTESTED, "cannot test: fork");
	if (!child)
		conduct();
	ended = reap(child, TIME_LIMIT);
	kill(-child, SIGKILL);
	ended &= reap(-1, ended ? TIME_LIMIT : 1);
	undo(); //? undo_by
	if (interrupted)
		errx(UNTESTED, "cannot test: interrupted");
	if (!shared->finished && !*shared->complaint)
		strcpy(shared->complaint, "the executor died");
	judge(ended);
	return ended;
}

static void set_up(char **argv)
{
	const struct sched_param top = { .sched_priority = 90 };
	sigset_t blocked;

	if (geteuid())
		errx(UNTESTED, "cannot test: run this as root");
	/* Keep the heap clear of our fixed addresses. */
	if (!(personality(ADDR_NO_RANDOMIZE) & ADDR_NO_RANDOMIZE))
		execv("/proc/self/exe", argv);
	null_device = open("/dev/null", O_RDWR);
	open_kernel_log(); //? judge_by_log
//> lookups

	sigfillset(&blocked);
	sigdelset(&blocked, SIGTRAP);
	sigdelset(&blocked, SIGUSR1);
	sigprocmask(SIG_SETMASK, &blocked, NULL);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	prctl(PR_SET_TIMERSLACK, 1);
	prctl(PR_SET_NAME, "init"); /* a filter may ask for it */ //? name_matters
	if (pin(0, 0) || sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &top))
		err(UNTESTED, "cannot test: cannot get CPU 0 at real-time priority");
	enter_private_folder(); //? TARGET_FILE exec_again cgroup_hierarchy path_matters
	change_root(); //? path_matters
	make_target_file(); //? TARGET_FILE
	mount_overlay(); //? OVERLAY_FILE
	make_i386_file(); //? I386_FILE
	copy_self(); //? exec_again
	make_cgroups(); //? cgroup_hierarchy
	prepare_process();
}

int main(int argc, char **argv) //! selftest
static int run(int argc, char **argv) //? selftest
{
	static const char *const verdicts[] = { "PASS", "FAIL", "cannot test" };
	long long deadline; //? RACE

	(void)argc;
	if (getenv("REPRO_ACTOR")) //? exec_again
		resume(atoi(getenv("REPRO_ACTOR"))); //? exec_again
	set_up(argv);
	run_once(); //! RACE tries_again
	/* A report may depend on when deferred work runs. */ //? tries_again
	for (int left = 9; run_once() && verdict != SHOWS && left; left--) //? tries_again
		usleep(100000); //? tries_again
	deadline = now() + RACE_SECONDS * SECOND; //? RACE
	while (run_once() && verdict != SHOWS && now() < deadline) //? RACE
		attempt++; //? RACE
	printf("attempts: %d\n", attempt + 1); //? RACE
	watch_log(2); //? judge_by_log
	printf("%s\n%s: %s\n", TITLE, verdicts[verdict], reason);
	return verdict;
}

//= selftest
/* The test executes this program again, and must then get past the harness. */
static __attribute__((constructor)) void run_if_executed(int argc, char **argv)
{
	if (getenv("REPRO_ACTOR") || getenv("REPRO_TEST"))
		exit(run(argc, argv));
}

static int run_apart(void)
{
	pid_t pid = fork();
	int status;

	if (!pid) {
		setenv("REPRO_TEST", "1", 1);
		execl("/proc/self/exe", "init", NULL);
		_exit(UNTESTED);
	}
	if (pid < 0 || waitpid(pid, &status, 0) < 0 || !WIFEXITED(status))
		return UNTESTED;
	return WEXITSTATUS(status);
}

//> test
