//=
/* A task that shares the executor's descriptor table and performs steps when told to. */
struct actor {
	int order; /* futex: the line of the step to perform, IDLE, or 0 while it starts */
	pid_t tid;
	struct actor *leader; /* of its process */
	struct actor *suspended; /* its parent, after a vfork */ //? CLONE_VFORK
	long long start; /* when to begin its step of a race */ //? RACE
	__u64 buffer[128]; /* what its last call returned in memory */ //? .buffer
	struct { __u64 count, data, type, addr; } trap; /* the SIGTRAPs from events */ //? .trap
	struct copy copies[2]; //? inspect
	const struct hits *pending; /* for its signal handler */ //? hit_in_handler
	long sum; /* from it */ //? hit_in_handler
	bool blocks; /* after this step, and until the next */ //? .blocks
};

/* Memory that all tasks share. */
static struct {
	struct actor actors[5];
	int handles[32]; /* descriptors and ids */ //? .handles
	long long seen; //? .seen
	long long base; //? .base
	long long bound; /* for what was seen, as this run gives it */ //? .bound
	long long opened; //? .opened
	long long step_start; //? .step_start
	int signal; /* that killed an actor */ //? .signal
	bool no_record; //? record_field
	bool finished;
	char complaint[256];
} *const shared = (void *)0x60000000;

//> names

//=
/* Ends an attempt that cannot tell whether the defect is there. */
static __attribute__((noreturn, format(printf, 1, 2))) void give_up(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	if (!*shared->complaint)
		vsnprintf(shared->complaint, sizeof(shared->complaint), format, args);
	va_end(args);
	_exit(UNTESTED);
}

//= must
#define must(call) expect_success(call, #call)

static long expect_success(long result, const char *call)
{
	if (result < 0)
		give_up("%s: %s", call, strerror(errno));
	return result;
}

//= refused
#define refused(call) expect_failure(call, #call)

static void expect_failure(long result, const char *call)
{
	if (result >= 0)
		give_up("%s succeeded, but the test needs it to fail", call);
}

