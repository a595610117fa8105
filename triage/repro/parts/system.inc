//= look_up
static long look_up(const char *path)
{
	FILE *file = fopen(path, "r");
	long number;

	if (!file || fscanf(file, "%ld", &number) != 1)
		err(UNTESTED, "cannot test: %s", path);
	fclose(file);
	return number;
}

//= symbol_address
static __u64 symbol_address(const char *name)
{
	FILE *file = fopen("/proc/kallsyms", "r");
	size_t length = strlen(name);
	char line[1024];
	__u64 address = 0;

	while (file && !address && fgets(line, sizeof(line), file)) {
		const char *symbol = line + strcspn(line, " ") + 3;

		if (!strncmp(symbol, name, length) && symbol[length] == '\n')
			address = strtoull(line, NULL, 16);
	}
	if (!address)
		errx(UNTESTED, "cannot test: /proc/kallsyms has no address for %s", name);
	fclose(file);
	return address;
}

//= symbol_size
/* Up to the next symbol. */
static __u64 symbol_size(const char *name)
{
	__u64 start = symbol_address(name), size = ~0ULL;
	FILE *file = fopen("/proc/kallsyms", "r");
	char line[1024];

	while (fgets(line, sizeof(line), file)) {
		__u64 distance = strtoull(line, NULL, 16) - start;

		if (distance && distance < size)
			size = distance;
	}
	fclose(file);
	return size;
}

//= undo_by
/* What to write to which files to put the system back after each attempt, last first. */
static struct {
	const char *path;
	char text[32];
} undoings[16];
static int undoing_count;

static void undo_by(const char *path, const char *text)
{
	undoings[undoing_count].path = path;
	snprintf(undoings[undoing_count++].text, sizeof(undoings->text), "%s", text);
}

static void undo(void)
{
	for (int i = undoing_count - 1; i >= 0; i--) {
		/* The kernel frees events and BPF objects some time after their last close. */
		for (int tries = 0; write_file(undoings[i].path, undoings[i].text); tries++) {
			if (errno == EBUSY && tries < 300 && !usleep(10000))
				continue;
			if (errno != ENOENT)
				warn("cannot write %s to %s", undoings[i].text, undoings[i].path);
			break;
		}
	}
}

//= restore_later
static void restore_later(const char *path)
{
	FILE *file = fopen(path, "r");
	char text[32];

	if (!file || fscanf(file, "%31s", text) != 1)
		err(UNTESTED, "cannot test: %s", path);
	fclose(file);
	undo_by(path, text);
}

//= enter_private_folder
/* Our files lie in a /tmp that nobody else sees, and that goes when we do. */
static void enter_private_folder(void)
{
	umask(0);
	if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
	    mount("none", "/tmp", "tmpfs", 0, "mode=755") || chdir("/tmp"))
		err(UNTESTED, "cannot test: cannot mount a private /tmp");
}

//= copy_self
static void copy_self(void)
{
	int from = open("/proc/self/exe", O_RDONLY), to = open("init", O_WRONLY | O_CREAT, 0755);

	if (sendfile(to, from, NULL, INT_MAX) <= 0 || close(to) || close(from))
		err(UNTESTED, "cannot test: cannot copy this program");
}

//= change_root
/* Makes the target file "/target", as MMAP records hold its path. */
static void change_root(void)
{
	if (mkdir("proc", 0755) || mount("/proc", "proc", NULL, MS_BIND | MS_REC, NULL) ||
	    mkdir("sys", 0755) || mount("/sys", "sys", NULL, MS_BIND | MS_REC, NULL) ||
	    chroot("."))
		err(UNTESTED, "cannot test: cannot change the root");
}

//= has_child_cgroups
static bool has_child_cgroups(void)
{
	FILE *file = fopen("/proc/cgroups", "r");
	char line[128];
	int count = 1;

	while (file && fgets(line, sizeof(line), file))
		sscanf(line, "perf_event %*d %d", &count);
	if (file)
		fclose(file);
	return count > 1;
}

//= make_cgroups
static const char *const cgroup_paths[] = { "cgroup", "cgroup/1", "cgroup/1/2", "cgroup/3" };
static int cgroups[4], cgroup_count;

/* The controller returns to cgroup2 only if it has no cgroups, even dying ones, at the unmount. */
static void remove_cgroups(void)
{
	while (cgroup_count) {
		close(cgroups[--cgroup_count]);
		if (cgroup_count && rmdir(cgroup_paths[cgroup_count]))
			warn("cannot remove %s", cgroup_paths[cgroup_count]);
	}
	for (int tries = 0; tries < 200 && has_child_cgroups(); tries++)
		usleep(10000);
	umount("cgroup");
}

/* A v1 hierarchy, whose "tasks" files move single threads. */
static void make_cgroups(void)
{
	if (mkdir("cgroup", 0755) || mount("none", "cgroup", "cgroup", 0, "perf_event"))
		err(UNTESTED, "cannot test: cannot mount the perf_event controller");
	atexit(remove_cgroups);
	for (int i = 0; i < 4; i++, cgroup_count++) {
		if (i && mkdir(cgroup_paths[i], 0755))
			err(UNTESTED, "cannot test: %s", cgroup_paths[i]);
		cgroups[i] = open(cgroup_paths[i], O_RDONLY);
		/* An actor without root moves itself through these. */ //? drop_root
		fchmodat(cgroups[i], "tasks", 0666, 0); //? drop_root
	}
}

//= join_cgroup
static int join_cgroup(int number)
{
	char path[32];

	snprintf(path, sizeof(path), "%s/tasks", cgroup_paths[number]);
	return write_file(path, "0");
}

//= cgroup_id
static long long cgroup_id(int number)
{
	struct stat status;

	must(stat(cgroup_paths[number], &status));
	return status.st_ino;
}

//= make_and_remove_cgroup
static int make_and_remove_cgroup(void)
{
	if (mkdir("cgroup/new", 0755))
		return -1;
	rmdir("cgroup/new");
	return 0;
}

//= count_lines
static int count_lines(const char *path, __u64 *lines)
{
	int fd = open(path, O_RDONLY), result, i;
	char text[2047];

	if (fd < 0)
		return -1;
	result = read(fd, text, sizeof(text));
	close(fd);
	for (*lines = i = 0; i < result; i++)
		*lines += text[i] == '\n';
	return result < 0 ? -1 : 0;
}

//= count_traced
/* How many lines a probe has in ftrace's buffer, and the first argument in the last of them. */
static int count_traced(const char *label, __u64 *seen)
{
	FILE *file = fopen(TRACEFS "/trace", "r");
	char line[1024];

	if (!file)
		return -1;
	for (seen[0] = seen[1] = 0; fgets(line, sizeof(line), file);) {
		const char *at = strstr(line, label);

		seen[0] += at != NULL;
		if (at)
			seen[1] = strchr(at, '=') ? strtoull(strchr(at, '=') + 1, NULL, 0) : 0;
	}
	return fclose(file);
}

//= rearm_kprobes
static int rearm_kprobes(void)
{
	const char *path = "/sys/kernel/debug/kprobes/enabled";

	return write_file(path, "0") ?: write_file(path, "1");
}

//= try_commands
/* Writes the lines, and removes whatever they have defined. */
static int try_commands(const char *path, const char *lines)
{
	int result = write_file(path, lines), error = errno;

	/* Twice, as the first time may meet an allocation that was made to fail. */ //? failing
	write_file(path, "-:scratch/"); //? failing
	write_file(path, "-:scratch/");
	errno = error;
	return result;
}

//= MUX_INTERVAL
#define MUX_INTERVAL \
	(access("/sys/devices/cpu", F_OK) ? "/sys/devices/software/perf_event_mux_interval_ms" : \
					    "/sys/devices/cpu/perf_event_mux_interval_ms")

//= CPU1_ONLINE
#define CPU1_ONLINE "/sys/devices/system/cpu/cpu1/online"

//= take_cpu1_offline
/* The kernel lets the tasks that were pinned there loose, so pin them again. */
static int take_cpu1_offline(void)
{
	siginfo_t info;

	if (write_file(CPU1_ONLINE, "0"))
		return -1;
	for (struct actor *actor = shared->actors; actor < shared->actors + 4; actor++) {
		if (actor->tid && !waitid(P_PID, actor->leader->tid, &info, PEEK))
			pin(actor->tid, 0);
	}
	return 0;
}

//= failing
#define FAILSLAB "/sys/kernel/debug/failslab/"

/* Makes the @nth allocation of @call fail, unless the task has given up root. */
#define failing(nth, call) ({ int fail_fd = start_failing(#nth); stop_failing(fail_fd, call); })

static int start_failing(const char *nth)
{
	int fd = open("/proc/thread-self/fail-nth", O_WRONLY);

	if (fd >= 0)
		must(write(fd, nth, strlen(nth))); //! plain
		unchecked(write(fd, nth, strlen(nth))); //? plain
	return fd;
}

static long stop_failing(int fd, long result)
{
	int error = errno;

	if (fd >= 0) {
		must(write(fd, "0", 1)); //! plain
		unchecked(write(fd, "0", 1)); //? plain
		close(fd);
	}
	errno = error;
	return result;
}

