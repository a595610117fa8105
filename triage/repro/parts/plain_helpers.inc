//= run_on_cpu
static int run_on_cpu(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	return sched_setaffinity(0, sizeof(set), &set);
}

//= write_number
static int write_number(const char *path, long number)
{
	FILE *file = fopen(path, "w");

	return file && fprintf(file, "%ld", number) > 0 ? fclose(file) : -1;
}

//= var0
static volatile long var0; //! executes
static volatile long var0 = 1; /* not in .bss, which exec writes to */ //? executes

//= var1
static volatile long var1; //! executes
static volatile long var1 = 1; /* not in .bss, which exec writes to */ //? executes

//= spin
static void spin(long microseconds)
{
	clock_t end = clock() + microseconds;

	while (clock() < end) {
		for (int i = 0; i < 20000; i++)
			__asm__ volatile("");
	}
}

//= cause_page_fault
static void cause_page_fault(void)
{
	static char page[4096] __attribute__((aligned(4096)));

	madvise(page, sizeof(page), MADV_DONTNEED);
	*(volatile char *)page = 1;
}

//= file_offset
/* Where a function lies in this program's file. */
static unsigned long file_offset(void *function)
{
	unsigned long address = (unsigned long)function, start, end, offset;
	FILE *maps = fopen("/proc/self/maps", "r");

	while (maps && fscanf(maps, "%lx-%lx %*s %lx%*[^\n]", &start, &end, &offset) == 3) {
		if (address >= start && address < end) {
			fclose(maps);
			return address - start + offset;
		}
	}
	errx(UNTESTED, "cannot test: /proc/self/maps");
}

//= catch_traps
static struct {
	__u64 count, data, type, addr;
} volatile trap;

static void on_trap(int number, siginfo_t *info, void *context)
{
	/* The C library does not name si_perf_data and si_perf_type, which follow si_addr. */
	const __u64 *words = (const void *)&info->si_addr;

	trap.addr = words[0];
	trap.data = words[1];
	trap.type = (__u32)words[2];
	/* On some events this handler causes hits of its own, which would never end. */
	if (++trap.count >= 300)
		sigaddset(&((ucontext_t *)context)->uc_sigmask, number);
}

static void catch_traps(void)
{
	struct sigaction action = { .sa_sigaction = on_trap, .sa_flags = SA_SIGINFO | SA_RESTART };

	sigaction(SIGTRAP, &action, NULL);
}

//= mount_cgroups
/* In cgroup2, a new cgroup has no perf_event state until some other controller has been enabled. */
static void mount_cgroups(void)
{
	if (mkdir(CGROUPS, 0755) || mount("none", CGROUPS, "cgroup", 0, "perf_event")) {
		rmdir(CGROUPS);
		err(UNTESTED, "cannot test: cannot mount the perf_event controller");
	}
}

/* The controller returns to cgroup2 only if it has no cgroups, even dying ones. */
static void unmount_cgroups(void)
{
	for (int tries = 0; tries < 200 && has_child_cgroups(); tries++)
		usleep(10000);
	umount(CGROUPS);
	rmdir(CGROUPS);
}

//= inode_of
static long long inode_of(const char *path)
{
	struct stat status;

	if (stat(path, &status))
		err(UNTESTED, "cannot test: %s", path);
	return status.st_ino;
}

//= count_records
/* How many records of this type the ring has got since its head was at @start. */
static int count_records(struct perf_event_mmap_page *ring, __u64 start, __u32 type)
{
	__u64 at = start, end = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE); //! backward
	__u64 at = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE), end = start; //? backward
	struct perf_event_header *header;
	int count = 0;

	for (; (__s64)(end - at) > 0; at += header->size ?: ring->data_size) {
		header = (void *)((char *)ring + ring->data_offset + at % ring->data_size);
		count += header->type == type;
	}
	return count;
}

//= find_record
/* A record of this type that the ring has got since its head was at @start, or NULL. */
static void *find_record(struct perf_event_mmap_page *ring, __u64 start, __u32 type, int skip)
{
	__u64 at = start, end = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE); //! backward
	__u64 at = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE), end = start; //? backward
	struct perf_event_header *header;

	for (; (__s64)(end - at) > 0; at += header->size ?: ring->data_size) {
		header = (void *)((char *)ring + ring->data_offset + at % ring->data_size);
		if (header->type == type && !skip--)
			return header;
	}
	return NULL;
}

//= is_malformed
/* Whether the sizes of the records since @start are unaligned, or do not add up. */
static int is_malformed(struct perf_event_mmap_page *ring, __u64 start)
{
	__u64 at = start, end = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE); //! backward
	__u64 at = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE), end = start; //? backward
	struct perf_event_header *header;

	for (; (__s64)(end - at) > 0; at += header->size) {
		header = (void *)((char *)ring + ring->data_offset + at % ring->data_size);
		if (!header->size || header->size % 8)
			return 1;
	}
	return at != end;
}

//= prepare_target
/* The target's code works at fixed addresses. */
static void prepare_target(void)
{
	enter_private_folder();
	change_root(); //? path_matters
	make_target_file();
	mount_overlay(); //? OVERLAY_FILE
	expect_sigill(); //? TARGET_ILLEGAL
	map_at(STACKS, 4 * 0x10000, PROT_READ | PROT_WRITE); //? hit
	map_at(0x30000000, PAGE, PROT_READ | PROT_WRITE); //? variables
	map_at(0x40000000, 64 * PAGE, PROT_READ | PROT_WRITE); //? fault_pages
}

