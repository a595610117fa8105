/* Operations on ring buffers, which only the executor keeps mapped. */
#include <string.h>
#include <sys/mman.h>

#include "harness/guest/handlers.h"
#include "harness/guest/objects.h"
#include "harness/guest/reply.h"
#include "harness/guest/sys.h"

#define PAGE_TRIES 4
#define MOVED_RING(event) (0x80000000UL + (event)*0x1000000UL)

static struct ring {
	char *base, *aux;
	size_t size, aux_size; /* of the data, without the control page */
	uint64_t head; /* at the last look */
	struct wire_page page; /* likewise */
} rings[MAX_EVENTS];

static uint64_t *control(const struct ring *ring, enum control_field field)
{
	return (uint64_t *)(ring->base + field);
}

static uint64_t load_head(const struct ring *ring)
{
	/* Pairs with the kernel's barrier between writing records and publishing the head. */
	return __atomic_load_n(control(ring, CONTROL_DATA_HEAD), __ATOMIC_ACQUIRE);
}

static struct ring *ring_of(const struct call *call)
{
	return &rings[call->step.event];
}

static long map_event(const struct call *call, size_t size, size_t offset)
{
	const struct step *step = &call->step;

	return sys(mmap, 0, size, step->overwrite ? PROT_READ : PROT_READ | PROT_WRITE,
		   step->map_private ? MAP_PRIVATE : MAP_SHARED, call->fd, offset);
}

/* A second mapping is made and dropped at once. */
static long perform_mmap(struct call *call)
{
	size_t size = call->step.pages * GUEST_PAGE;
	long address = map_event(call, size + GUEST_PAGE, 0);
	struct ring *ring = ring_of(call);

	if (address < 0)
		return address;
	if (ring->base)
		return sys(munmap, address, size + GUEST_PAGE);
	*ring = (struct ring){ .base = (char *)address, .size = size };
	return 0;
}

static bool admit_aux(struct call *call)
{
	return !ring_of(call)->aux;
}

static long perform_mmap_aux(struct call *call)
{
	struct ring *ring = ring_of(call);
	long address;

	ring->aux_size = call->step.pages * GUEST_PAGE;
	*control(ring, CONTROL_AUX_OFFSET) = GUEST_PAGE + ring->size;
	*control(ring, CONTROL_AUX_SIZE) = ring->aux_size;
	address = map_event(call, ring->aux_size, GUEST_PAGE + ring->size);
	if (address >= 0)
		ring->aux = (char *)address;
	return success_or(address);
}

static long unmap(struct ring *ring)
{
	long result;

	if (ring->aux)
		sys(munmap, ring->aux, ring->aux_size);
	ring->aux = NULL;
	result = sys(munmap, ring->base, ring->size + GUEST_PAGE);
	if (!result)
		ring->base = NULL;
	return result;
}

static long map_over(const struct call *call, size_t size)
{
	bool is_ring = call->step.over == OVER_RING;

	return success_or(sys(mmap, ring_of(call)->base, size, PROT_READ,
			      MAP_FIXED | (is_ring ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS),
			      is_ring ? call->fd : -1, 0));
}

/*
 * With "split", the control page goes first, if the kernel allows that. A MAP_FIXED that fails may
 * have unmapped the ring, so that goes in any case, and the result of the mmap is the step's data.
 */
static long perform_munmap(struct call *call)
{
	struct ring *ring = ring_of(call);

	if (!call->step.over)
		return (call->step.split ? sys(munmap, ring->base, GUEST_PAGE) : 0) ?: unmap(ring);
	call->data[0] = map_over(call, GUEST_PAGE + (call->step.split ? 0 : ring->size));
	call->data_size = sizeof(*call->data);
	return unmap(ring);
}

/* Its data is the wait status of a child that exits with 1 if it has the ring, and can read it. */
static long perform_fork_ring(struct call *call)
{
	struct ring *ring = ring_of(call);
	size_t size = GUEST_PAGE + ring->size;
	int status = 0;
	long child;

	if (call->step.dofork)
		sys(madvise, ring->base, size, MADV_DOFORK);
	child = sys(fork, 0);
	if (!child)
		sys(exit, !sys(msync, ring->base, size, MS_ASYNC) && (load_head(ring), 1));
	sys(madvise, ring->base, size, MADV_DONTFORK);
	if (child < 0)
		return child;
	sys(wait4, child, &status);
	call->data[0] = status;
	call->data_size = sizeof(*call->data);
	return 0;
}

static long perform_mremap(struct call *call)
{
	const struct step *step = &call->step;
	struct ring *ring = ring_of(call);
	size_t size = ring->size + GUEST_PAGE;
	uint64_t to = MOVED_RING(step->event);
	long address;

	if (ring->base == (char *)to)
		to += 0x800000;
	address = sys(mremap, ring->base, size, step->grow ? 2 * size : size,
		      MREMAP_MAYMOVE | MREMAP_FIXED, to);
	if (address >= 0)
		ring->base = (char *)address;
	return success_or(address);
}

/* Consumes the records that the host has been sent, and no more. */
static long perform_drain(struct call *call)
{
	struct ring *ring = ring_of(call);

	/* Orders our reads of the records before the kernel's reuse of their space. */
	__atomic_store_n(control(ring, CONTROL_DATA_TAIL), ring->head, __ATOMIC_RELEASE);
	*control(ring, CONTROL_AUX_TAIL) = *control(ring, CONTROL_AUX_HEAD);
	return 0;
}

static long perform_control(struct call *call)
{
	*control(ring_of(call), call->step.control_field) = call->step.control_value;
	return 0;
}

static bool admit_rdpmc(struct call *call)
{
	call->ring_size = ring_of(call)->size;
	return true;
}

/* The sequence of perf_event_open(2), MMAP layout. */
static void read_by_page(const volatile char *page, struct wire_rdpmc *seen)
{
	const volatile uint32_t *lock = (const volatile void *)(page + CONTROL_LOCK);
	uint32_t before;

	do {
		int unused_bits;

		before = *lock;
		unused_bits = 64 - *(const volatile uint16_t *)(page + PAGE_PMC_WIDTH);
		seen->index = *(const volatile uint32_t *)(page + PAGE_INDEX);
		seen->count = *(const volatile uint64_t *)(page + PAGE_OFFSET);
		seen->is_allowed = !!(page[PAGE_CAPABILITIES] & CAP_USER_RDPMC);
		if (seen->is_allowed && seen->index)
			seen->count +=
				(int64_t)(__builtin_ia32_rdpmc(seen->index - 1) << unused_bits) >>
				unused_bits;
	} while (*lock != before);
}

/* Only a process that has the ring mapped may use the instruction, so each maps it meanwhile. */
static long perform_rdpmc(struct call *call)
{
	size_t size = GUEST_PAGE + call->ring_size;
	long address = sys(mmap, 0, size, PROT_READ, MAP_SHARED, call->fd, 0);

	if (address < 0)
		return address;
	read_by_page((char *)address, (struct wire_rdpmc *)call->data);
	call->data_size = sizeof(struct wire_rdpmc);
	return sys(munmap, address, size);
}

static void look_at(int event, struct ring *ring, uint64_t head)
{
	bool backward = state.events[event]->attr.write_backward;
	uint64_t fresh = backward ? ring->head - head : head - ring->head, moved;
	size_t size = fresh < ring->size ? fresh : ring->size;
	size_t offset = (backward ? head : head - size) & (ring->size - 1);
	size_t first = size < ring->size - offset ? size : ring->size - offset;
	struct wire_ring *note = reply_reserve(NOTE_RING, event, sizeof(*note) + size);

	if (!note)
		return;
	*note = (struct wire_ring){ ring->head, head, *control(ring, CONTROL_DATA_TAIL) };
	memcpy(note + 1, ring->base + GUEST_PAGE + offset, first);
	memcpy((char *)(note + 1) + first, ring->base + GUEST_PAGE, size - first);

	/* An event on the executor's own CPU may have overwritten what we were copying. */
	moved = backward ? head - load_head(ring) : load_head(ring) - head;
	if (!set_has(state.writable, event) && moved > ring->size - size)
		reply_shrink(sizeof(*note));
}

void rings_observe(void)
{
	for (int event = 0; event < MAX_EVENTS; event++) {
		struct ring *ring = &rings[event];
		uint64_t head = ring->base && ring->size ? load_head(ring) : ring->head;

		if (head != ring->head)
			look_at(event, ring, head);
		ring->head = head;
	}
}

void pages_observe(void)
{
	for (int event = 0; event < MAX_EVENTS; event++) {
		struct ring *ring = &rings[event];
		struct wire_page page;

		if (!ring->base)
			continue;
		/* An event on this CPU may update the page while it is being copied. */
		for (int tries = 0; tries < PAGE_TRIES; tries++) {
			memcpy(page.start, ring->base, sizeof(page.start));
			__atomic_signal_fence(__ATOMIC_SEQ_CST);
			if (!memcmp(page.start, ring->base, sizeof(page.start)))
				break;
		}
		memcpy(page.positions, control(ring, CONTROL_DATA_HEAD), sizeof(page.positions));
		if (memcmp(&page, &ring->page, sizeof(page)))
			reply_note(NOTE_PAGE, event, &page, sizeof(page));
		ring->page = page;
	}
}

void rings_reset(void)
{
	for (int event = 0; event < MAX_EVENTS; event++) {
		if (rings[event].base)
			unmap(&rings[event]);
	}
}

const struct handler ring_handlers[OP_COUNT] = {
	[OP_MMAP] = { NULL, perform_mmap },
	[OP_MMAP_AUX] = { admit_aux, perform_mmap_aux },
	[OP_MUNMAP] = { NULL, perform_munmap },
	[OP_MREMAP] = { NULL, perform_mremap },
	[OP_FORK_RING] = { NULL, perform_fork_ring },
	[OP_RDPMC] = { admit_rdpmc, perform_rdpmc },
	[OP_DRAIN] = { NULL, perform_drain },
	[OP_CONTROL] = { NULL, perform_control },
};
