#include "harness/guest/probes.h"

#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "harness/guest/sys.h"
#include "harness/program/facts.h"
#include "harness/program/wire.h"

#define IOC_SET_OUTPUT 0x2405
#define NO_DESCRIPTOR (-2)
#define FLAGS_OFFSET (offsetof(struct event_attr, read_format) + sizeof(uint64_t))

static const struct event_attr dummy = {
	.type = PERF_TYPE_SOFTWARE,
	.size = sizeof(dummy),
	.config = PERF_COUNT_SW_DUMMY,
	.disabled = 1,
	/* For the bits of sample_type that need them. */
	.branch_sample_type = PERF_SAMPLE_BRANCH_ANY,
	.sample_regs_user = 1,
	.sample_regs_intr = 1,
};

/* The kernel looks at group_fd once it has checked the flags and the attr, so no event is made. */
static bool passes_checks(struct event_attr attr, uint64_t flags)
{
	return sys(perf_event_open, &attr, 0, 0, NO_DESCRIPTOR, flags) == -EBADF;
}

static struct event_attr with_bits(struct event_attr attr, size_t offset, uint64_t bits)
{
	uint64_t word;

	memcpy(&word, (char *)&attr + offset, sizeof(word));
	word |= bits;
	memcpy((char *)&attr + offset, &word, sizeof(word));
	return attr;
}

static uint64_t known_bits(size_t offset)
{
	struct event_attr ready = dummy;
	uint64_t known = 0;

	/* inherit_thread and sigtrap are refused without these. */
	ready.inherit = ready.remove_on_exec = 1;
	for (uint64_t bit = 1; bit; bit <<= 1) {
		if (passes_checks(with_bits(dummy, offset, bit), 0) ||
		    passes_checks(with_bits(ready, offset, bit), 0))
			known |= bit;
	}
	return known;
}

static uint64_t known_open_flags(void)
{
	uint64_t known = 0;

	for (uint64_t bit = 1; bit; bit <<= 1)
		known |= passes_checks(dummy, bit) ? bit : 0;
	return known;
}

/* In place of a size that is too large, the kernel writes its own. */
static uint64_t known_words(void)
{
	struct event_attr attr = { .size = 2 * GUEST_PAGE };
	size_t words;

	sys(perf_event_open, &attr, 0, 0, NO_DESCRIPTOR, 0);
	words = attr.size / sizeof(uint64_t);
	return words < 64 ? (1ULL << words) - 1 : ~0ULL;
}

static long open_on_cpu(struct event_attr attr)
{
	return sys(perf_event_open, &attr, -1, 0, -1, 0);
}

static bool opens(struct event_attr attr)
{
	long fd = open_on_cpu(attr);

	if (fd >= 0)
		close(fd);
	return fd >= 0;
}

static uint64_t known_gaps(void)
{
	uint64_t known = 0;

	for (uint64_t bit = 1; bit <= GAP_RESERVED_4; bit <<= 1) {
		struct event_attr attr = dummy;

		attr.aux_action = bit;
		attr.__reserved_2 = bit == GAP_RESERVED_2;
		attr.__reserved_4 = bit == GAP_RESERVED_4;
		known |= passes_checks(attr, 0) ? bit : 0;
	}
	return known;
}

/* Of those that are newer than abi.h. */
static uint64_t known_software_events(void)
{
	struct event_attr attr = dummy;
	uint64_t known = 0;

	for (attr.config = PERF_COUNT_SW_MAX; attr.config < 64; attr.config++)
		known |= opens(attr) ? BIT(attr.config) : 0;
	return known;
}

static bool counts_cgroup_switches(void)
{
	struct event_attr attr = dummy;

	attr.config = PERF_COUNT_SW_CGROUP_SWITCHES;
	return opens(attr);
}

static bool allows_inherited_read(void)
{
	struct event_attr attr = dummy;

	attr.inherit = 1;
	attr.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID;
	return opens(attr);
}

static bool output_is_busy(void)
{
	long owner = open_on_cpu(dummy), writer = open_on_cpu(dummy), ring, view;

	ring = sys(mmap, NULL, GUEST_PAGE, PROT_READ, MAP_SHARED, owner, 0);
	sys(ioctl, writer, IOC_SET_OUTPUT, owner);
	view = sys(mmap, NULL, GUEST_PAGE, PROT_READ, MAP_SHARED, writer, 0);
	sys(munmap, view, GUEST_PAGE);
	sys(munmap, ring, GUEST_PAGE);
	sys(close, writer);
	sys(close, owner);
	return view == -EBUSY;
}

static void answer(FILE *facts, const char *name, uint64_t value)
{
	fprintf(facts, "probe %s %#lx\n", name, value);
}

void probe_abi(FILE *facts, const char *release)
{
	/* Where even this is refused, no answer would mean anything. */
	if (!passes_checks(dummy, 0) || !opens(dummy))
		return;
	answer(facts, "open_flags", known_open_flags());
	answer(facts, "attr_words", known_words());
	answer(facts, "attr_flags", known_bits(FLAGS_OFFSET));
	answer(facts, "sample_type", known_bits(offsetof(struct event_attr, sample_type)));
	answer(facts, "read_format", known_bits(offsetof(struct event_attr, read_format)));
	answer(facts, "attr_gaps", known_gaps());
	answer(facts, "software", known_software_events());
	answer(facts, "cgroup_switches", counts_cgroup_switches());
	answer(facts, "inherited_read", allows_inherited_read());
	/* The refusal mends a warning of 6.18, which this probe would set off and so use up. */
	if (strverscmp(release, "6.18") < 0)
		answer(facts, "output_is_busy", output_is_busy());
}
