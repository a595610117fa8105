//= ring
struct ring {
	struct perf_event_mmap_page *page;
	size_t size; /* of the data */
	void *aux; //? map_aux
	size_t aux_size; //? map_aux
	bool backward; //? .backward
	__u64 head; /* at the last look */ //? look
	size_t fresh_size; //? look
	__u64 fresh[64 * PAGE / 8]; /* what that look found, from the lowest position up */ //? look
};

//= map_ring
static int map_ring(struct ring *ring, int fd, size_t pages, int protection, int flags)
{
	void *page = mmap(NULL, (1 + pages) * PAGE, protection, flags, fd, 0);

	if (page == MAP_FAILED)
		return -1;
	if (ring->page) /* a second mapping is dropped at once */
		return munmap(page, (1 + pages) * PAGE);
	ring->page = page;
	ring->size = pages * PAGE;
	ring->head = 0; //? look
	return 0;
}

//= map_aux
static int map_aux(struct ring *ring, int fd, size_t pages, int protection)
{
	void *aux;

	ring->page->aux_offset = PAGE + ring->size;
	ring->page->aux_size = ring->aux_size = pages * PAGE;
	aux = mmap(NULL, ring->aux_size, protection, MAP_SHARED, fd, PAGE + ring->size);
	if (aux == MAP_FAILED)
		return -1;
	ring->aux = aux;
	return 0;
}

//= unmap_ring
static int unmap_ring(struct ring *ring)
{
	if (ring->aux) //? map_aux
		munmap(ring->aux, ring->aux_size); //? map_aux
	ring->aux = NULL; //? map_aux
	if (munmap(ring->page, PAGE + ring->size))
		return -1;
	ring->page = NULL;
	return 0;
}

//= map_over
/* Maps @fd, or memory if that is -1, over the ring or its first page. Gives 0 or a negative errno. */
static long map_over(const struct ring *ring, int fd, bool only_first_page)
{
	int flags = MAP_FIXED | (fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED);
	size_t size = PAGE + (only_first_page ? 0 : ring->size);

	return mmap(ring->page, size, PROT_READ, flags, fd, 0) == MAP_FAILED ? -errno : 0;
}

//= fork_with_ring
/* Notes the wait status of a child that exits with 1 if it has the ring, and can read it. */
static int fork_with_ring(const struct ring *ring, bool dofork, __u64 *wait_status)
{
	size_t size = PAGE + ring->size;
	int status = 0;
	pid_t child;

	if (dofork)
		madvise(ring->page, size, MADV_DOFORK);
	child = fork();
	if (!child)
		_exit(!msync(ring->page, size, MS_ASYNC) && *(volatile char *)ring->page + 256);
	madvise(ring->page, size, MADV_DONTFORK);
	if (child < 0)
		return -1;
	waitpid(child, &status, 0);
	*wait_status = status;
	return 0;
}

//= move_ring
/* Remaps the ring at @to, or just above if it is there already, with @factor times its size. */
static int move_ring(struct ring *ring, unsigned long to, int factor)
{
	size_t size = PAGE + ring->size;
	void *page;

	if (ring->page == (void *)to)
		to += 0x800000;
	page = mremap(ring->page, size, factor * size, MREMAP_MAYMOVE | MREMAP_FIXED, to);
	if (page == MAP_FAILED)
		return -1;
	ring->page = page;
	return 0;
}

//= data_head
static __u64 data_head(const struct ring *ring)
{
	/* Pairs with the kernel's barrier between writing records and publishing the head. */
	return __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
}

//= drain
static void drain(struct ring *ring)
{
	__atomic_store_n(&ring->page->data_tail, data_head(ring), __ATOMIC_RELEASE);
	ring->page->aux_tail = ring->page->aux_head;
}

//= look
/* Copies what was written since the last look, up to a ringful. This consumes nothing. */
static void look(struct ring *ring)
{
	__u64 head = ring->page && ring->size ? data_head(ring) : ring->head;
	__u64 written = head - ring->head; //! .backward
	__u64 written = ring->backward ? ring->head - head : head - ring->head; //? .backward
	size_t size = written < ring->size ? written : ring->size;
	__u64 from = head - size; //! .backward
	__u64 from = ring->backward ? head : head - size; //? .backward

	for (size_t i = 0; i < size; i++)
		((char *)ring->fresh)[i] = ((char *)ring->page)[PAGE + (from + i) % ring->size];
	ring->fresh_size = size;
	ring->head = head;
}

//= for_each_record
#define for_each_record(record, ring) \
	for (const struct perf_event_header *record = NULL; (record = next_record(ring, record));)

/* Stops at a header that does not fit what the last look found. */
static const struct perf_event_header *next_record(const struct ring *ring,
						   const struct perf_event_header *last)
{
	const char *start = (const char *)ring->fresh;
	size_t at = last ? (const char *)last - start + last->size : 0;
	const struct perf_event_header *record = (const void *)(start + at);

	if (at + sizeof(*record) > ring->fresh_size || record->size < sizeof(*record) ||
	    record->size % 8 || at + record->size > ring->fresh_size)
		return NULL;
	return record;
}

//= count_records
static int count_records(const struct ring *ring, __u32 type)
{
	int count = 0;

	for_each_record(record, ring)
		count += record->type == type;
	return count;
}

//= count_all_samples
static int count_all_samples(struct ring *ring)
{
	ring->head = 0;
	look(ring);
	return count_records(ring, PERF_RECORD_SAMPLE);
}

//= nth_record
/* The @index'th new record of this type, or one of size 0. */
static const struct perf_event_header *nth_record(const struct ring *ring, __u32 type, int index)
{
	static const struct perf_event_header none;

	for_each_record(record, ring) {
		if (record->type == type && !index--)
			return record;
	}
	return &none;
}

//= record_field
/* @size bytes at @offset of the @index'th record of this type. */
static long long record_field(const struct ring *ring, __u32 type, int index, size_t offset,
			      size_t size)
{
	const struct perf_event_header *record = nth_record(ring, type, index);

	if (offset + size <= record->size)
		return field(record, offset, size);
	shared->no_record = true;
	return 0;
}

//= is_malformed
static bool is_malformed(const struct ring *ring)
{
	size_t size = 0;

	for_each_record(record, ring)
		size += record->size;
	return size != ring->fresh_size;
}

//= collect_pokes
/* The TEXT_POKE records so far, oldest first. */
static struct poke {
	struct perf_event_header header;
	__u64 addr;
	__u16 old_len, new_len;
	__u8 bytes[1004];
} pokes[1024];
static int poke_count;

static void collect_pokes(struct ring *ring)
{
	int count, taken = 0;

	look(ring);
	count = count_records(ring, PERF_RECORD_TEXT_POKE);
	if (poke_count + count > 1024)
		give_up("too many TEXT_POKE records");
	for_each_record(record, ring) {
		size_t size = record->size < sizeof(*pokes) ? record->size : sizeof(*pokes);
		int place = taken; //! .backward
		int place = ring->backward ? count - 1 - taken : taken; //? .backward

		if (record->type != PERF_RECORD_TEXT_POKE)
			continue;
		memcpy(&pokes[poke_count + place], record, size);
		taken++;
	}
	poke_count += count;
}

//= count_poke_breaks
/* What the last record before @poke put at @address, or -1 if that is unknown. */
static int byte_before(const struct poke *poke, __u64 address)
{
	while (poke-- > pokes) {
		__u64 at = address - poke->addr;

		if (at < poke->new_len && poke->old_len + at < sizeof(poke->bytes))
			return poke->bytes[poke->old_len + at];
		if (at < poke->old_len || at < poke->new_len)
			return -1;
	}
	return -1;
}

/* How many records give old bytes other than the last new ones at their address. */
static int count_poke_breaks(void)
{
	int count = 0;

	for (const struct poke *poke = pokes; poke < pokes + poke_count; poke++) {
		bool differs = false;

		for (size_t at = 0; at < poke->old_len && at < sizeof(poke->bytes); at++) {
			int byte = byte_before(poke, poke->addr + at);

			differs |= byte >= 0 && byte != poke->bytes[at];
		}
		count += differs;
	}
	return count;
}

