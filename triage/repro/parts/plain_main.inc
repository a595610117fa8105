//=
//> variables

//> own_assembly

//> functions

//> opening
//= looks_up_in_test
//> lookups
//=
//> preamble
//> steps

//= run_test
/* Runs the test in a child, so that its death is seen too, and waits for all its tasks. */
static int run_test(void)
{
	pid_t pid;
	int status;

	prctl(PR_SET_CHILD_SUBREAPER, 1);
	pid = fork();
	if (!pid)
		exit(test());
	signal(SIGINT, SIG_IGN); /* it ends the child, and we clean up */ //? restores
	signal(SIGTERM, SIG_IGN); //? restores
	signal(SIGHUP, SIG_IGN); //? restores
	if (pid < 0 || waitpid(pid, &status, 0) < 0)
		err(UNTESTED, "cannot test: fork");
	while (wait(NULL) > 0)
		;
	return WIFEXITED(status) ? WEXITSTATUS(status) : UNTESTED;
}

//= supervises_value
int main(void) //! selftest
int main(int argc, char **argv) //? selftest
{
//> lookups
	int status = run_test(); //! selftest
	int status; //? selftest

	signal(SIGINT, SIG_IGN); /* the test is short, and we clean up after it */ //? selftest
	prctl(PR_SET_CHILD_SUBREAPER, 1); //? selftest
	status = test_harness_run(argc, argv); //? selftest
	while (wait(NULL) > 0) //? selftest
		; //? selftest
//> cleanup
	return status;
}

//= judge_by_log
static int log_has(int kmsg, const char *text)
{
	char line[8192];
	ssize_t length;

	while ((length = read(kmsg, line, sizeof(line))) > 0 || (length && errno == EPIPE)) {
		if (length > 0 && memmem(line, length, text, strlen(text)))
			return 1;
	}
	return 0;
}

int main(void) //! selftest
static int run(void) //? selftest
{
	int kmsg = open("/dev/kmsg", O_RDONLY | O_NONBLOCK), status;

	if (kmsg < 0 || lseek(kmsg, 0, SEEK_END) < 0)
		err(UNTESTED, "cannot test: /dev/kmsg");
	write_file("/sys/kernel/debug/clear_warn_once", "1");
//> lookups
	status = run_test();
	for (int i = 0; i < 9 && !status; i++) /* it may depend on timing */ //! restores
		status = run_test(); //! restores
//> cleanup
	sleep(2); /* for deferred work */
	if (log_has(kmsg, REPORT)) {
		puts("FAIL: expected a clean kernel log, seen the report; see dmesg");
		return 1;
	}
	if (!status)
		puts("PASS: expected a clean kernel log, seen no such report");
	return status;
}

//= judge_by_time
static void time_out(int number)
{
	static const char text[] = "FAIL: expected the calls to end, seen a hang\n";

	(void)number;
	unchecked(write(STDOUT_FILENO, text, sizeof(text) - 1));
	_exit(1);
}

int main(void) //! selftest
static int run(void) //? selftest
{
	int status;

//> lookups
	signal(SIGALRM, time_out);
	alarm(TIME_LIMIT);
	status = run_test();
	if (!status)
		puts("PASS: expected the calls to end, seen them end");
	return status;
}

//=
//> test
