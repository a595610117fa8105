/* AFL++'s custom mutator. It runs inside afl-fuzz, and asks the proxy for each child. */
#include <sys/socket.h>
#include <unistd.h>

#include "fuzz/campaign/launch.h"
#include "fuzz/generator/generator.h"

/* AFL++ would stay with one parent for hundreds of runs, which suits far faster targets. */
#define CHILDREN_PER_TURN 16

static uint8_t child[GENERATED_TEXT_LIMIT];

void *afl_custom_init(void *afl, unsigned int seed)
{
	(void)afl, (void)seed;
	return child;
}

void afl_custom_deinit(void *state)
{
	(void)state;
}

unsigned int afl_custom_fuzz_count(void *state, const uint8_t *parent, size_t size)
{
	static bool closed;

	(void)state, (void)parent, (void)size;
	/* The proxy has its end by now. While we hold it too, we would miss the proxy's death. */
	if (!closed)
		close(AFL_PROXY_FD);
	closed = true;
	return CHILDREN_PER_TURN;
}

size_t afl_custom_fuzz(void *state, uint8_t *parent, size_t size, uint8_t **out, uint8_t *donor,
		       size_t donor_size, size_t capacity)
{
	struct iovec parts[] = {
		{ parent, MIN(size, sizeof(child)) },
		{ "", 1 },
		{ donor, MIN(donor_size, sizeof(child)) },
		{ "", 1 },
	};
	const struct msghdr packet = { .msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts) };
	ssize_t got = sendmsg(AFL_MUTATOR_FD, &packet, MSG_NOSIGNAL);

	(void)state;
	if (got > 0)
		got = read(AFL_MUTATOR_FD, child, MIN(capacity, sizeof(child)));
	/* With the proxy gone, any run will make AFL++ notice and stop. */
	*out = got > 0 ? child : parent;
	return got > 0 ? (size_t)got : size;
}
