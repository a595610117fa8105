#include "harness/oracle/model/hit.h"

/* The kernel follows 64 nested returns; "longjmp" may have left a few of them in use. */
#define MAX_URETPROBE_DEPTH 64
#define SURE_RETURN_DEPTH 60

#define USER_CS 0x33
#define USER32_CS 0x23
#define USER_SS 0x2b
#define NO_SUCH_CLASS 7 /* the first argument of getpriority() */

struct walk {
	struct hit base; /* as the outermost target starts */
	void (*visit)(void *context, const struct hit *hit);
	void *context;
};

static uint64_t address(const struct walk *walk, int target, unsigned int offset)
{
	return target_address(target, walk->base.copy) + offset;
}

/* @below is how much stack its callers among the targets have taken. */
static void enter(const struct walk *walk, int target, unsigned int below)
{
	struct hit hit = walk->base;

	hit.target = target;
	hit.user_ip = address(walk, target, 0);
	hit.user_sp -= below;
	hit.nested = target != walk->base.target;
	walk->visit(walk->context, &hit);
}

static void leave(const struct walk *walk, int target, unsigned int below, uint64_t to)
{
	struct hit hit = walk->base;

	if (below / 8 >= MAX_URETPROBE_DEPTH)
		return;
	hit.moment = AT_RETURN;
	hit.happens = below / 8 < SURE_RETURN_DEPTH ? YES : MAYBE;
	hit.target = target;
	hit.user_ip = to;
	hit.user_sp += 8 - (uint64_t)below;
	hit.nested = target != walk->base.target;
	walk->visit(walk->context, &hit);
}

static void happen(const struct walk *walk, enum moment moment, uint64_t addr, uint64_t length)
{
	struct hit hit = walk->base;

	hit.moment = moment;
	hit.in_kernel = moment == AT_KERNEL_ENTRY || moment == AT_KERNEL_RETURN ||
			hit.target == TARGET_KSTORE0;
	hit.user_ip = address(walk, hit.target, targets[hit.target].ip);
	hit.addr = addr;
	hit.length = length;
	walk->visit(walk->context, &hit);
}

static void call_probed(const struct walk *walk, int depth)
{
	int target = walk->base.target;

	enter(walk, target, 0);
	if (target == TARGET_RECURSE) {
		for (int level = 1; level <= depth; level++)
			enter(walk, target, 8 * level);
		for (int level = depth; level; level--)
			leave(walk, target, 8 * level, address(walk, target, RETURN_IN_RECURSE));
	} else if (target == TARGET_NEST) {
		enter(walk, TARGET_INC, 16);
		leave(walk, TARGET_INC, 16, address(walk, target, RETURN_IN_NEST));
	} else if (target == TARGET_LONGJMP) {
		enter(walk, TARGET_ESCAPE, 16);
	}
	leave(walk, target, 0, target_return_address(target, walk->base.copy, TARGET_LOWER));
}

static void call(const struct walk *walk, int depth)
{
	switch (walk->base.target) {
	case TARGET_WATCHED:
		happen(walk, AT_EXECUTE, address(walk, TARGET_WATCHED, 0), 1);
		break;
	case TARGET_STORE0:
	case TARGET_STORE1:
		happen(walk, AT_STORE, WATCHED_VAR(walk->base.target == TARGET_STORE1), 8);
		break;
	case TARGET_LOAD0:
		happen(walk, AT_LOAD, WATCHED_VAR(0), 8);
		break;
	case TARGET_KSTORE0:
		happen(walk, AT_STORE, WATCHED_VAR(0), 4);
		break;
	case TARGET_GETPRIORITY:
	case TARGET_GETPPID:
		for (int moment = AT_SYSCALL_ENTER; moment <= AT_SYSCALL_EXIT; moment++)
			happen(walk, moment, 0, 0);
		break;
	case TARGET_FAULT:
		happen(walk, AT_FAULT, FAULT_BASE + walk->base.arg % FAULT_PAGES * GUEST_PAGE, 1);
		break;
	case TARGET_SPIN:
		break;
	default:
		call_probed(walk, depth);
	}
}

void hits_enumerate(const struct step *step, void (*visit)(void *context, const struct hit *hit),
		    void *context)
{
	struct walk walk = {
		.base = { .moment = AT_ENTRY,
			  .happens = YES,
			  .actor = step->actor,
			  .target = step->target,
			  .copy = step->copy,
			  .user_sp = STACK_TOP(step->actor) - TARGET_STACK_DEPTH },
		.visit = visit,
		.context = context,
	};

	for (int i = 0; i < step->calls; i++) {
		walk.base.arg = step->arg + i;
		call(&walk, step->depth);
	}
}

bool hit_register(const struct hit *hit, int number, uint64_t *value)
{
	/* At these moments the target has changed none of its caller's registers. */
	bool is_fresh = hit->moment == AT_ENTRY || hit->moment == AT_EXECUTE;
	bool is_getpriority = hit->target == TARGET_GETPRIORITY;
	bool is_64 = !target_is_i386(hit->target); /* the 32-bit program runs on its first stack */
	const struct {
		bool is_known;
		uint64_t value;
	} registers[PERF_REG_X86_MAX] = {
		[PERF_REG_X86_AX] = { is_fresh || hit->moment == AT_RETURN, hit->arg + 1 },
		[PERF_REG_X86_BX] = { is_64, TARGET_RBX },
		[PERF_REG_X86_DX] = { is_fresh && is_64, STACK_TOP(hit->actor) },
		[PERF_REG_X86_SI] = { is_getpriority || (is_fresh && !hit->nested),
				      is_getpriority ? hit->arg :
						       target_address(hit->target, hit->copy) },
		[PERF_REG_X86_DI] = { hit->moment != AT_RETURN && hit->target != TARGET_KSTORE0,
				      is_getpriority ? NO_SUCH_CLASS : hit->arg },
		[PERF_REG_X86_BP] = { !hit->nested && is_64,
				      STACK_TOP(hit->actor) - TARGET_STACK_DEPTH + 8 },
		[PERF_REG_X86_SP] = { is_64, hit->user_sp },
		[PERF_REG_X86_IP] = { true, hit->user_ip },
		[PERF_REG_X86_CS] = { true, is_64 ? USER_CS : USER32_CS },
		[PERF_REG_X86_SS] = { true, USER_SS },
		[PERF_REG_X86_R12] = { is_64, TARGET_R12 },
	};

	*value = registers[number].value;
	return registers[number].is_known;
}

uint64_t hit_return_address(const struct hit *hit, int frame)
{
	return target_return_address(hit->target, hit->copy, frame);
}

unsigned int hit_level(const struct hit *hit)
{
	return (STACK_TOP(hit->actor) - TARGET_STACK_DEPTH + (hit->moment == AT_RETURN ? 8 : 0) -
		hit->user_sp) /
	       8;
}

/* enter() saves its own stack pointer below the top word, and a return probe hijacks the lowest. */
bool hit_stack_word(const struct hit *hit, uint64_t address, uint64_t *value)
{
	uint64_t top = STACK_TOP(hit->actor), index = (top - address) / 8 - 1;
	const uint64_t words[TARGET_STACK_DEPTH / 8] = {
		TARGET_RBX,
		0,
		hit_return_address(hit, TARGET_ENTER),
		0,
		hit_return_address(hit, TARGET_MIDDLE),
		top - 32,
		hit_return_address(hit, TARGET_LOWER),
	};

	if (index >= ARRAY_SIZE(words) || index == 1 || target_is_i386(hit->target))
		return false;
	*value = words[index];
	return index + 1 < ARRAY_SIZE(words) ||
	       (hit->user_sp == address && hit->moment != AT_RETURN);
}
