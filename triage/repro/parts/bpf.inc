//= bpf
static int bpf(int command, void *attr, size_t size)
{
	return syscall(SYS_bpf, command, attr, size);
}

//= BPF_RAW_INSN
#define BPF_RAW_INSN(code, dst, src, off, imm) ((struct bpf_insn){ code, dst, src, off, imm })
#define BPF_MOV64_REG(dst, src) BPF_RAW_INSN(BPF_ALU64 | BPF_MOV | BPF_X, dst, src, 0, 0) //? BPF_MOV64_REG
#define BPF_MOV64_IMM(dst, imm) BPF_RAW_INSN(BPF_ALU64 | BPF_MOV | BPF_K, dst, 0, 0, imm)
#define BPF_ALU64_IMM(op, dst, imm) BPF_RAW_INSN(BPF_ALU64 | (op) | BPF_K, dst, 0, 0, imm) //? BPF_ALU64_IMM
#define BPF_LDX_MEM(size, dst, src, off) BPF_RAW_INSN(BPF_LDX | BPF_MEM | (size), dst, src, off, 0) //? BPF_LDX_MEM
#define BPF_STX_MEM(size, dst, src, off) BPF_RAW_INSN(BPF_STX | BPF_MEM | (size), dst, src, off, 0) //? BPF_STX_MEM
#define BPF_ATOMIC_OP(size, op, dst, src, off) \ //? BPF_ATOMIC_OP
	BPF_RAW_INSN(BPF_STX | BPF_ATOMIC | (size), dst, src, off, op) //? BPF_ATOMIC_OP
#define BPF_EMIT_CALL(helper) BPF_RAW_INSN(BPF_JMP | BPF_CALL, 0, 0, 0, helper) //? BPF_EMIT_CALL
#define BPF_CALL_KFUNC(id) BPF_RAW_INSN(BPF_JMP | BPF_CALL, 0, BPF_PSEUDO_KFUNC_CALL, 0, id) //? BPF_CALL_KFUNC
#define BPF_EXIT_INSN() BPF_RAW_INSN(BPF_JMP | BPF_EXIT, 0, 0, 0, 0)

//= make_map
static int make_map(int type, size_t value_size, int entries, int flags)
{
	/* map_type, key_size, value_size, max_entries and map_flags of union bpf_attr */
	__u32 attr[] = { type, sizeof(__u32), value_size, entries, flags };

	return syscall(SYS_bpf, BPF_MAP_CREATE, attr, sizeof(attr));
}

//= state_map
/* What a BPF program saw last. */
struct state {
//> state
};

#define STATE(member) offsetof(struct state, member) //? STATE

static int state_map;
static volatile struct state *states;

static void make_state_map(void)
{
	state_map = make_map(BPF_MAP_TYPE_ARRAY, 4 * sizeof(struct state), 1, BPF_F_MMAPABLE);
	states = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, state_map, 0);
	must(states == MAP_FAILED ? -1 : 0); //! plain
	if (states == MAP_FAILED) //? plain
		err(UNTESTED, "cannot test: cannot make a BPF array"); //? plain
}

//= event_map
static int event_map;

//= stack_map
static int stack_map;

//= put_event
static int put_event(__u32 slot, int fd)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.map_fd = event_map;
	attr.key = (unsigned long)&slot;
	attr.value = (unsigned long)&fd;
	return bpf(BPF_MAP_UPDATE_ELEM, &attr, sizeof(attr));
}

//= link_event
static int link_event(int program, int event, __u64 cookie)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.link_create.prog_fd = program;
	attr.link_create.target_fd = event;
	attr.link_create.attach_type = BPF_PERF_EVENT;
	attr.link_create.perf_event.bpf_cookie = cookie;
	return bpf(BPF_LINK_CREATE, &attr, sizeof(attr));
}

//= link_kprobes
/* @symbols ends with NULL, and the cookies count up. Older headers lack link_create.kprobe_multi. */
static int link_kprobes(int program, int attach_type, const char **symbols, int flags, __u64 cookie)
{
	__u64 cookies[] = { cookie, cookie + 1, cookie + 2, cookie + 3 };
	struct {
		__u32 prog_fd, target_fd, attach_type, link_flags;
		__u32 flags, cnt;
		const char **syms;
		__u64 *addrs, *cookies;
	} attr = {
		.prog_fd = program,
		.attach_type = attach_type,
		.flags = flags,
		.syms = symbols,
		.cookies = cookies,
	};

	while (symbols[attr.cnt])
		attr.cnt++;
	return bpf(BPF_LINK_CREATE, &attr, sizeof(attr));
}

//= link_uprobes
/* @offsets ends with 0, and the cookies count up. Older headers lack link_create.uprobe_multi. */
static int link_uprobes(int program, int attach_type, const char *path, __u64 *offsets,
			__u64 first_ref_ctr_offset, pid_t pid, int flags, __u64 cookie)
{
	__u64 ref_ctr_offsets[4] = { first_ref_ctr_offset };
	__u64 cookies[] = { cookie, cookie + 1, cookie + 2, cookie + 3 };
	struct {
		__u32 prog_fd, target_fd, attach_type, link_flags;
		const char *path;
		__u64 *offsets, *ref_ctr_offsets, *cookies;
		__u32 cnt, flags, pid, path_fd;
	} attr = {
		.prog_fd = program,
		.attach_type = attach_type,
		.path = path,
		.offsets = offsets,
		.ref_ctr_offsets = ref_ctr_offsets,
		.cookies = cookies,
		.flags = flags,
		.pid = pid,
	};

	while (offsets[attr.cnt])
		attr.cnt++;
	if (flags & BPF_F_UPROBE_MULTI_PATH_FD) { //? BPF_F_UPROBE_MULTI_PATH_FD
		attr.path_fd = open(path, O_RDONLY); //? BPF_F_UPROBE_MULTI_PATH_FD
		attr.path = NULL; //? BPF_F_UPROBE_MULTI_PATH_FD
	} //? BPF_F_UPROBE_MULTI_PATH_FD
	return bpf(BPF_LINK_CREATE, &attr, sizeof(attr));
}

//= link_raw_tracepoint
static int link_raw_tracepoint(int program, const char *name)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.raw_tracepoint.name = (unsigned long)name;
	attr.raw_tracepoint.prog_fd = program;
	return bpf(BPF_RAW_TRACEPOINT_OPEN, &attr, sizeof(attr));
}

//= link_info
/*
 * Fills @info with 8 words of a struct bpf_link_info, 8 of a name, and a multi-probe link's site,
 * ref_ctr_offset and cookie; or after those, 4 of each if it has several. Older headers lack those
 * parts of the struct.
 */
static int link_info(int link, __u64 size, __u64 count, void *buffer)
{
	__u64 *info = memset(buffer, 0, 31 * 8), at = (unsigned long)buffer;
	__u64 sites = at + (count > 1 ? 152 : 128), stride = count > 1 ? 32 : 8;
	union bpf_attr attr;
	__u32 type;

	memset(&attr, 0, sizeof(attr));
	attr.info.bpf_fd = link;
	attr.info.info_len = sizeof(type);
	attr.info.info = (unsigned long)&type;
	if (bpf(BPF_OBJ_GET_INFO_BY_FD, &attr, sizeof(attr)))
		return -1;
	if (size && type == 12) { /* BPF_LINK_TYPE_UPROBE_MULTI */
		info[2] = at + 64;
		info[3] = sites;
		info[4] = sites + stride;
		info[5] = sites + 2 * stride;
		info[6] = size | count << 32;
	} else if (size && type == 8) { /* BPF_LINK_TYPE_KPROBE_MULTI */
		info[2] = sites;
		info[3] = count;
	} else if (size) {
		info[type == BPF_LINK_TYPE_RAW_TRACEPOINT ? 2 : 3] = at + 64;
		info[type == BPF_LINK_TYPE_RAW_TRACEPOINT ? 3 : 4] = size;
	}
	attr.info.info_len = 64;
	attr.info.info = at;
	return bpf(BPF_OBJ_GET_INFO_BY_FD, &attr, sizeof(attr));
}

//= find_btf
static const struct btf_type *next_btf_type(const struct btf_type *type)
{
	/* By kind: how many words follow the type once, and how many for each of its members. */
	static const int once[32] = { [1] = 1, [3] = 3, [14] = 1, [17] = 1 };
	static const int each[32] = { [4] = 3, [5] = 3, [6] = 2, [13] = 2, [15] = 3, [19] = 3 };
	int kind = BTF_INFO_KIND(type->info);

	return (const void *)((const __u32 *)(type + 1) + once[kind] +
			      each[kind] * BTF_INFO_VLEN(type->info));
}

static const struct btf_type *found_type;
static const char *btf_names;

/* The id of a type of the running kernel, which it leaves in found_type. */
static int find_btf(unsigned int kind, const char *name)
{
	static struct btf_header header;
	static char *btf;
	FILE *file = btf ? NULL : fopen("/sys/kernel/btf/vmlinux", "r");
	const struct btf_type *end;

	if (!btf && (!file || fread(&header, sizeof(header), 1, file) != 1 ||
		     fseek(file, header.hdr_len, SEEK_SET) ||
		     !(btf = malloc(header.str_off + header.str_len)) ||
		     fread(btf, header.str_off + header.str_len, 1, file) != 1 || fclose(file)))
		err(UNTESTED, "cannot test: /sys/kernel/btf/vmlinux");
	btf_names = btf + header.str_off;
	found_type = (const void *)(btf + header.type_off);
	end = (const void *)(btf + header.type_off + header.type_len);
	for (int id = 1; found_type < end; found_type = next_btf_type(found_type), id++) {
		if (BTF_INFO_KIND(found_type->info) == kind && !strcmp(btf_names + found_type->name_off, name))
			return id;
	}
	errx(UNTESTED, "cannot test: this kernel lacks %s", name);
}

//= sample_data_offset
static int sample_data_offset(const char *name)
{
	const struct btf_member *member;

	find_btf(BTF_KIND_STRUCT, "perf_sample_data");
	member = (const void *)(found_type + 1);
	for (int left = BTF_INFO_VLEN(found_type->info); left; left--, member++) {
		if (!strcmp(btf_names + member->name_off, name))
			return BTF_MEMBER_BIT_OFFSET(member->offset) / 8;
	}
	errx(UNTESTED, "cannot test: struct perf_sample_data lacks %s", name);
}

