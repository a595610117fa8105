//= TARGET_FILE
/*
 * The target file is a page of code, with a function in each slot, and a page that starts with
 * two semaphores. enter(arg, target, stack, depth) moves to the given stack and calls a target
 * through the frames "middle" and "lower". Every target returns arg + 1.
 */
#define TARGET_FILE "./target"
#define TARGET_BASE(copy) (0x10000000UL * ((copy) + 1))
#define SLOT 128 //? SLOT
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

//= OVERLAY_FILE
#define OVERLAY_FILE "./overlay/target" /* the same file, through overlayfs */

static void mount_overlay(void)
{
	if (mkdir("lower", 0755) || mkdir("empty", 0755) || mkdir("overlay", 0755) ||
	    link(TARGET_FILE, "lower/target") ||
	    mount("none", "overlay", "overlay", 0, "lowerdir=lower:empty,xino=off"))
		err(UNTESTED, "cannot test: cannot mount an overlay");
}

//= I386_FILE
/*
 * A whole 32-bit program. Its first argument has a byte each for a target's offset / 16, the number
 * of calls, and the first argument plus 1. It dies at a wrong result, or executes its other arguments.
 */
#define I386_FILE "./i386/init"

extern const unsigned char i386_program[512];
__asm__(".pushsection .rodata\n"
	".balign 128\n"
	"i386_program:\n"
//> i386
	".popsection\n");

static void make_i386_file(void)
{
	int fd = mkdir("i386", 0755) ?: open(I386_FILE, O_WRONLY | O_CREAT, 0755);

	if (fd < 0 || write(fd, i386_program, sizeof(i386_program)) < 0 || close(fd))
		err(UNTESTED, "cannot test: %s", I386_FILE);
}

//= map_file_page
static int map_file_page(const char *path, unsigned long address, int protection, off_t offset)
{
	int fd = open(path, O_RDONLY);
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
static int map_target(const char *path, int copy)
{
	if (map_file_page(path, TARGET_BASE(copy), PROT_READ | PROT_EXEC, 0) ||
	    map_file_page(path, TARGET_BASE(copy) + PAGE, PROT_READ | PROT_WRITE, PAGE)) {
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

//= move_target
/* To where the other copy would be. */
static int move_target(int copy)
{
	for (size_t at = 0; at < 2 * PAGE; at += PAGE) {
		if (mremap((char *)TARGET_BASE(copy) + at, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED,
			   TARGET_BASE(!copy) + at) == MAP_FAILED)
			return -1;
	}
	is_mapped[copy] = false; //? inspect
	is_mapped[!copy] = true; //? inspect
	return 0;
}

//= REGION
#define REGION 0x50000000UL

//= inspect
/* Notes each mapping's semaphores, and a bit for each slot that differs from the file. */
static void inspect(struct copy *copies)
{
	memset(copies, 0, 2 * sizeof(*copies));
	for (int copy = 0; copy < 2; copy++) {
		const unsigned char *file = (const void *)TARGET_BASE(copy);

		if (!is_mapped[copy])
			continue;
		copies[copy].mapped = 1;
		memcpy(copies[copy].semaphores, file + PAGE, 2 * sizeof(__u16));
		for (size_t at = 0; at < PAGE; at++) {
			/* An optimized uprobe leaves its call behind, as this NOP's operand. */ //? TARGET_NOP10
			if (at >= TARGET_NOP10 + 5 && at < TARGET_NOP10 + 10) //? TARGET_NOP10
				continue; //? TARGET_NOP10
			copies[copy].changed |= (file[at] != target_code[at]) << (at / SLOT);
		}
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
#define STACKS 0x31000000UL //? STACKS
#define VARIABLES 0x30000000UL /* a page that some targets load from and store to */ //? variables
#define FAULT_PAGES 0x40000000UL /* 64 pages that the "fault" target touches */ //? TARGET_FAULT

struct hits {
	unsigned long target, count, arg, depth, copy;
	unsigned long task; /* each has a stack of its own */ //? plain
	struct damage *damage; /* where to note what the calls change */ //? guarded_call
	unsigned int changes; /* what they are meant to */ //? guarded_call
};

/* Calls a target with arg, arg + 1 and so on, and adds up what it returns. */
#define hit(...) run_hits(&(struct hits){ .target = __VA_ARGS__ }) //? hit

static long run_hits(const struct hits *hits)
{
	unsigned long base = TARGET_BASE(hits->copy);
	long (*enter)(long arg, long target, long stack, long depth) = (void *)base;
	long stack = STACK_TOP(self()); //! plain
	long stack = STACKS + 0x10000 * (hits->task + 1); //? plain
	long sum = 0;

	for (unsigned long arg = hits->arg; arg < hits->arg + hits->count; arg++) { //? TARGET_FAULT
	for (unsigned long arg = hits->arg; arg < hits->arg + hits->count; arg++) //! TARGET_FAULT
		if (hits->target == TARGET_FAULT) //? TARGET_FAULT
			madvise((char *)FAULT_PAGES + arg % 64 * PAGE, PAGE, MADV_DONTNEED); //? TARGET_FAULT
		sum += enter(arg, base + hits->target, stack, hits->depth); //! guarded_call
		sum += hits->damage ? guarded_call(base, arg, base + hits->target, stack, hits->depth, hits->changes, hits->damage) : //? guarded_call
				      enter(arg, base + hits->target, stack, hits->depth); //? guarded_call
	} //? TARGET_FAULT
	return sum;
}

//= hit_in_handler
#define hit_in_handler(...) raise_hits(&(struct hits){ .target = __VA_ARGS__ })

static void on_sigusr1(int number)
{
	(void)number;
	self()->sum = run_hits(self()->pending);
}

static long raise_hits(const struct hits *hits)
{
	self()->pending = hits;
	syscall(SYS_tkill, syscall(SYS_gettid), SIGUSR1);
	return self()->sum;
}

