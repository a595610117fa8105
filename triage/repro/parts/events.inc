//= perf_event_open
static int perf_event_open(struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd,
			   unsigned long flags)
{
	return syscall(SYS_perf_event_open, attr, pid, cpu, group_fd, flags);
}

//= RETPROBE
#define RETPROBE 1 /* in the config of a uprobe or kprobe */

//= REF_CTR
#define REF_CTR(offset) ((__u64)(offset) << 32) /* in the config of a uprobe */

//= padded_attr
/* The kernel reads attr.size bytes, which may be more than these headers declare. */
union padded_attr {
	struct perf_event_attr attr;
	__u64 words[PAGE / 8];
};

//= set_field
/* Fields that older headers lack or name differently go by their first bit. */
//> fields

static void set_field(union padded_attr *padded, int bit, __u64 value)
{
	padded->words[bit / 64] |= value << bit % 64;
}

//= map_string
/* Puts @text in a page of its own, which the caller unmaps. */
static char *map_string(unsigned long address, const char *text)
{
	return map_at(address, PAGE, PROT_READ | PROT_WRITE) ? NULL : strcpy((char *)address, text);
}

//= event_id
static long long event_id(int fd)
{
	__u64 id;

	must(ioctl(fd, PERF_EVENT_IOC_ID, &id));
	return id;
}

//= probe_id
static int probe_id(const char *path)
{
	long id;

	must(read_number(path, &id));
	return id;
}

//= query_bpf
static int query_bpf(int fd, void *buffer, __u32 ids_len)
{
	struct perf_event_query_bpf *query = memset(buffer, 0, 8 + 4 * ids_len);

	query->ids_len = ids_len;
	return ioctl(fd, PERF_EVENT_IOC_QUERY_BPF, query);
}

//= poll_now
/* Gives revents. */
static int poll_now(int fd, int events)
{
	struct pollfd watch = { .fd = fd, .events = events };

	return poll(&watch, 1, 0) < 0 ? -1 : watch.revents;
}

//= epolls
static int epolls[8]; /* an instance for each event */

//= watch_event
static int watch_event(int *epoll, int fd, __u32 events)
{
	int fresh = epoll_create1(0);

	if (fresh < 0 || epoll_ctl(fresh, EPOLL_CTL_ADD, fd, &(struct epoll_event){ .events = events }))
		return -1;
	if (*epoll)
		close(*epoll);
	*epoll = fresh;
	return 0;
}

//= unwatch_event
static int unwatch_event(int *epoll)
{
	int fd = *epoll;

	*epoll = 0;
	return close(fd);
}

//= ready_events
static int ready_events(int epoll)
{
	struct epoll_event ready = { .events = 0 };

	return epoll_wait(epoll, &ready, 1, 0) < 0 ? -1 : (int)ready.events;
}

//= ioctl_with_buffer
static int ioctl_with_buffer(int fd, unsigned long request, __u64 first_word, __u64 *buffer)
{
	memset(buffer, 0, 1024);
	buffer[0] = first_word;
	return ioctl(fd, request, buffer);
}

//= count_signals
/* Consumes the caller's real-time signals, and counts them by event. */
static void count_signals(__u64 *counts)
{
	const struct timespec no_time = { 0 };
	siginfo_t info;
	sigset_t set;

	memset(counts, 0, 8 * sizeof(*counts));
	sigemptyset(&set);
	for (int signal = SIGRTMIN; signal <= SIGRTMAX; signal++)
		sigaddset(&set, signal);
	for (int i = 0; i < 10000 && sigtimedwait(&set, &info, &no_time) > 0; i++)
		counts[info.si_fd % 8]++;
}

//= set_async
/* Sets the flags through descriptor @async_fd, which the event's signals give as si_fd. */
static int set_async(int fd, int async_fd, int signal, int flags)
{
	int failed = dup2(fd, async_fd) < 0 || fcntl(async_fd, F_SETOWN, getpid()) ||
		     fcntl(async_fd, F_SETSIG, signal) || fcntl(async_fd, F_SETFL, flags);
	int error = errno;

	close(async_fd);
	errno = error;
	return -failed;
}

//= block_signals
static void block_signals(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGIO);
	for (int signal = SIGRTMIN; signal <= SIGRTMAX; signal++)
		sigaddset(&set, signal);
	sigprocmask(SIG_BLOCK, &set, NULL);
}

//= take_signals
struct signals {
	union {
		struct {
			__u32 in, hup;
		};
		__u64 both;
	};
	int lowest, highest;
};

/* Consumes the pending real-time signals, and counts those of one event. */
static struct signals take_signals(int async_fd)
{
	const struct timespec no_time = { 0 };
	struct signals taken = { .both = 0 };
	siginfo_t info;
	sigset_t set;

	sigemptyset(&set);
	for (int signal = SIGRTMIN; signal <= SIGRTMAX; signal++)
		sigaddset(&set, signal);
	for (int i = 0; i < 10000 && sigtimedwait(&set, &info, &no_time) > 0; i++) {
		if (info.si_fd != async_fd)
			continue;
		taken.hup += info.si_code == POLL_HUP;
		taken.in += info.si_code != POLL_HUP;
		if (!taken.lowest || info.si_signo < taken.lowest)
			taken.lowest = info.si_signo;
		if (info.si_signo > taken.highest)
			taken.highest = info.si_signo;
	}
	return taken;
}

//= read_by_rdpmc
/* Notes the count, the control page's index and its cap_user_rdpmc. */
static int read_by_rdpmc(int fd, size_t data_size, __u64 *seen)
{
	volatile struct perf_event_mmap_page *page =
		mmap(NULL, PAGE + data_size, PROT_READ, MAP_SHARED, fd, 0);
	__u32 lock;

	if (page == MAP_FAILED)
		return -1;
	do {
		int unused = 64 - page->pmc_width;

		lock = page->lock;
		seen[0] = page->offset;
		seen[1] = page->index;
		seen[2] = page->cap_user_rdpmc;
		if (seen[1] && seen[2])
			seen[0] += (__s64)(__builtin_ia32_rdpmc(seen[1] - 1) << unused) >> unused;
	} while (page->lock != lock);
	return munmap((void *)page, PAGE + data_size);
}

//= word_before
/* The word of a record that ends at @offset; 0 if that is past its end. */
static __u64 word_before(const struct perf_event_header *record, size_t offset)
{
	return offset >= 8 && offset <= record->size ? field(record, offset - 8, 8) : 0;
}

