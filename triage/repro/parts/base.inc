//= now_by
static long long now_by(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * SECOND + time.tv_nsec;
}

//= now
static long long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

//= unchecked
static void unchecked(long result)
{
	(void)result;
}

//= result_of
static long result_of(long result)
{
	return result < 0 ? -errno : result;
}

//= error_of
static long error_of(long result)
{
	return result < 0 ? -errno : 0;
}

//= field
/* @size bytes at @offset, as a number. */
static long long field(const void *bytes, size_t offset, size_t size)
{
	long long value = 0;

	memcpy(&value, (const char *)bytes + offset, size);
	return value;
}

//= map_at
static int map_at(unsigned long address, size_t size, int protection)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;

	return mmap((void *)address, size, protection, flags, -1, 0) == MAP_FAILED ? -1 : 0;
}

//= write_file
static int write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_APPEND), result;

	if (fd < 0)
		return -1;
	result = write(fd, text, strlen(text));
	close(fd);
	return result < 0 ? -1 : 0;
}

//= read_number
static int read_number(const char *path, long *number)
{
	char text[32] = "";
	int fd = open(path, O_RDONLY), result;

	if (fd < 0)
		return -1;
	result = read(fd, text, sizeof(text) - 1);
	close(fd);
	*number = atol(text);
	return result < 0 ? -1 : 0;
}

//= pin
static int pin(pid_t tid, int cpu)
{
	unsigned long mask = 1UL << cpu;

	return syscall(SYS_sched_setaffinity, tid, sizeof(mask), &mask);
}

//= nap
/* Gives 1 if a signal cut it short. */
static int nap(long microseconds)
{
	return usleep(microseconds) != 0;
}

//= count_own_int3
static volatile int int3_signals;

static void on_int3(int number)
{
	(void)number;
	int3_signals++;
}

static long count_own_int3(void)
{
	int3_signals = 0;
	signal(SIGTRAP, on_int3);
	__asm__ volatile("int3" ::: "memory");
	signal(SIGTRAP, SIG_DFL);
	return int3_signals;
}

//= drop_root
static int drop_root(void)
{
	return syscall(SYS_setresuid, 1000, 1000, 1000);
}

//= install_seccomp_filter
/* Refuses system calls 335 to 423, as container runtimes do with numbers that they do not know. */
static int install_seccomp_filter(void)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, 335, 0, 2),
		BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, 424, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { sizeof(filter) / sizeof(*filter), filter };

	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program);
}

//= wait_for_exit
/* The kernel tells a parent nothing about one thread of several, or a grandchild. */
static void wait_for_exit(pid_t tid)
{
	char path[32], state = 'R';

	snprintf(path, sizeof(path), "/proc/%d/stat", tid);
	for (FILE *file; state != 'Z' && (file = fopen(path, "r")); usleep(1000)) {
		char line[128] = "";

		if (fgets(line, sizeof(line), file))
			state = strrchr(line, ')')[2];
		fclose(file);
	}
}

