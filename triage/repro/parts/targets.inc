//= TARGET_FILE
/*
 * The target file is a page of code, with a function in each slot, and a page that starts with
 * two semaphores. enter(arg, target, stack, depth) moves to the given stack and calls a target
 * through the frames "middle" and "lower". Every target returns arg + 1.
 */
#define TARGET_FILE "./target"
#define TARGET_BASE(copy) (0x10000000UL * ((copy) + 1))
#define SLOT 128
//> offsets

extern const unsigned char target_code[PAGE];

__asm__(".pushsection .rodata\n"
	".balign 128\n"
	"target_code:\n"
//> assembly
	".org target_code + 4096, 0xcc\n"
	".popsection\n");

static void make_target_file(void)
{
	int fd = open(TARGET_FILE, O_WRONLY | O_CREAT, 0755);

	if (fd < 0 || write(fd, target_code, PAGE) != PAGE || ftruncate(fd, 2 * PAGE) || close(fd))
		err(UNTESTED, "cannot test: %s", TARGET_FILE);
}

//= map_file_page
static int map_file_page(unsigned long address, int protection, off_t offset)
{
	int fd = open(TARGET_FILE, O_RDONLY);
	void *page;

	if (fd < 0)
		return -1;
	page = mmap((void *)address, PAGE, protection, MAP_PRIVATE | MAP_FIXED, fd, offset);
	close(fd);
	return page == MAP_FAILED ? -1 : 0;
}

//= map_target
static bool is_mapped[2]; //? inspect

/* Code first, as the dynamic loader does. */
static int map_target(int copy)
{
	if (map_file_page(TARGET_BASE(copy), PROT_READ | PROT_EXEC, 0) ||
	    map_file_page(TARGET_BASE(copy) + PAGE, PROT_READ | PROT_WRITE, PAGE)) {
		munmap((void *)TARGET_BASE(copy), 2 * PAGE);
		return -1;
	}
	is_mapped[copy] = true; //? inspect
	return 0;
}

//= unmap_target
static int unmap_target(int copy)
{
	if (munmap((void *)TARGET_BASE(copy), 2 * PAGE))
		return -1;
	is_mapped[copy] = false; //? inspect
	return 0;
}

//= REGION
#define REGION 0x50000000UL

//= inspect
/* Notes each mapping's semaphores, and a bit for each slot that differs from the file. */
static void inspect(struct actor *actor)
{
	memset(actor->copies, 0, sizeof(actor->copies));
	for (int copy = 0; copy < 2; copy++) {
		const unsigned char *file = (const void *)TARGET_BASE(copy);

		if (!is_mapped[copy])
			continue;
		actor->copies[copy].mapped = 1;
		memcpy(actor->copies[copy].semaphores, file + PAGE, 2 * sizeof(__u16));
		for (size_t at = 0; at < PAGE; at++)
			actor->copies[copy].changed |= (file[at] != target_code[at]) << (at / SLOT);
	}
}

//= TARGET_ILLEGAL
static void skip_ud2(int number, siginfo_t *info, void *context)
{
	(void)number;
	(void)info;
	((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] += 2;
}

static void expect_sigill(void)
{
	struct sigaction action = { .sa_sigaction = skip_ud2, .sa_flags = SA_SIGINFO };
	sigset_t set;

	sigaction(SIGILL, &action, NULL);
	sigemptyset(&set);
	sigaddset(&set, SIGILL);
	sigprocmask(SIG_UNBLOCK, &set, NULL);
}

//= hit run_hits
#define VARIABLES 0x30000000UL /* a page that some targets load from and store to */ //? variables
#define FAULT_PAGES 0x40000000UL /* 64 pages that the "fault" target touches */ //? TARGET_FAULT

struct hits {
	unsigned long target, count, arg, depth, copy;
};

/* Calls a target with arg, arg + 1 and so on, and adds up what it returns. */
#define hit(...) run_hits(&(struct hits){ .target = __VA_ARGS__ }) //? hit

static long run_hits(const struct hits *hits)
{
	unsigned long base = TARGET_BASE(hits->copy);
	long (*enter)(long arg, long target, long stack, long depth) = (void *)base;
	long sum = 0;

	for (unsigned long arg = hits->arg; arg < hits->arg + hits->count; arg++) { //? TARGET_FAULT
	for (unsigned long arg = hits->arg; arg < hits->arg + hits->count; arg++) //! TARGET_FAULT
		if (hits->target == TARGET_FAULT) //? TARGET_FAULT
			madvise((char *)FAULT_PAGES + arg % 64 * PAGE, PAGE, MADV_DONTNEED); //? TARGET_FAULT
		sum += enter(arg, base + hits->target, STACK_TOP(self()), hits->depth);
	} //? TARGET_FAULT
	return sum;
}

//= hit_in_handler
#define hit_in_handler(...) raise_hits(&(struct hits){ .target = __VA_ARGS__ })

static void on_sigusr1(int number)
{
	(void)number;
	*self()->buffer = run_hits(self()->pending);
}

static long raise_hits(const struct hits *hits)
{
	self()->pending = hits;
	syscall(SYS_tkill, syscall(SYS_gettid), SIGUSR1);
	return *self()->buffer;
}

