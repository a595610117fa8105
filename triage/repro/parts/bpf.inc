//= bpf
static int bpf(int command, void *attr, size_t size)
{
	return syscall(SYS_bpf, command, attr, size);
}

//= BPF_RAW_INSN
/* Instructions, with the names and arguments of the kernel's macros. */
#define BPF_RAW_INSN(code, dst, src, off, imm) { code, dst, src, off, imm }
#define BPF_MOV64_REG(dst, src) BPF_RAW_INSN(BPF_ALU64 | BPF_MOV | BPF_X, dst, src, 0, 0)
#define BPF_MOV64_IMM(dst, imm) BPF_RAW_INSN(BPF_ALU64 | BPF_MOV | BPF_K, dst, 0, 0, imm)
#define BPF_ALU64_IMM(op, dst, imm) BPF_RAW_INSN(BPF_ALU64 | (op) | BPF_K, dst, 0, 0, imm)
#define BPF_LDX_MEM(size, dst, src, off) BPF_RAW_INSN(BPF_LDX | BPF_MEM | (size), dst, src, off, 0) //? BPF_LDX_MEM
#define BPF_STX_MEM(size, dst, src, off) BPF_RAW_INSN(BPF_STX | BPF_MEM | (size), dst, src, off, 0) //? BPF_STX_MEM
#define BPF_ATOMIC_OP(size, op, dst, src, off) \
	BPF_RAW_INSN(BPF_STX | BPF_ATOMIC | (size), dst, src, off, op)
#define BPF_LD_WIDE(dst, src, low, high) \
	BPF_RAW_INSN(BPF_LD | BPF_IMM | BPF_DW, dst, src, 0, low), BPF_RAW_INSN(0, 0, 0, 0, high)
#define BPF_LD_IMM64(dst, imm) BPF_LD_WIDE(dst, 0, (__s32)(imm), (__s32)((imm) >> 32)) //? BPF_LD_IMM64
#define BPF_LD_MAP_FD(dst, fd) BPF_LD_WIDE(dst, BPF_PSEUDO_MAP_FD, fd, 0) //? BPF_LD_MAP_FD
#define BPF_LD_MAP_VALUE(dst, fd, off) BPF_LD_WIDE(dst, BPF_PSEUDO_MAP_VALUE, fd, off)
#define BPF_EMIT_CALL(helper) BPF_RAW_INSN(BPF_JMP | BPF_CALL, 0, 0, 0, helper) //? BPF_EMIT_CALL
#define BPF_CALL_KFUNC(id) BPF_RAW_INSN(BPF_JMP | BPF_CALL, 0, BPF_PSEUDO_KFUNC_CALL, 0, id) //? BPF_CALL_KFUNC
#define BPF_EXIT_INSN() BPF_RAW_INSN(BPF_JMP | BPF_EXIT, 0, 0, 0, 0)

//= make_map
static int make_map(int type, size_t value_size, int entries, int flags)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.map_type = type;
	attr.key_size = sizeof(__u32);
	attr.value_size = value_size;
	attr.max_entries = entries;
	attr.map_flags = flags;
	return bpf(BPF_MAP_CREATE, &attr, sizeof(attr));
}

//= state_map
/* Each BPF program keeps what it saw last in one of these. */
struct state {
//> state
};

#define STATE(member) offsetof(struct state, member)

static int state_map;
static volatile struct state *states;

static void make_state_map(void)
{
	state_map = must(make_map(BPF_MAP_TYPE_ARRAY, 4 * sizeof(struct state), 1, BPF_F_MMAPABLE));
	states = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, state_map, 0);
	must(states == MAP_FAILED ? -1 : 0);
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

//= load_program
static int load_program(int type, int attach_type, int flags, const struct bpf_insn *insns,
			size_t size)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.prog_type = type;
	attr.expected_attach_type = attach_type;
	attr.prog_flags = flags;
	attr.insns = (unsigned long)insns;
	attr.insn_cnt = size / sizeof(*insns);
	attr.license = (unsigned long)"GPL";
	strcpy(attr.prog_name, "perfidy");
	return bpf(BPF_PROG_LOAD, &attr, sizeof(attr));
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

//= link_kprobe
/* Older headers lack link_create.kprobe_multi. */
static int link_kprobe(int program, const char *symbol, bool retprobe, __u64 cookie)
{
	struct {
		__u32 prog_fd, target_fd, attach_type, link_flags;
		__u32 flags, cnt;
		const char **syms;
		__u64 *addrs, *cookies;
	} attr = {
		.prog_fd = program,
		.attach_type = BPF_TRACE_KPROBE_MULTI,
		.flags = retprobe,
		.cnt = 1,
		.syms = &symbol,
		.cookies = &cookie,
	};

	return bpf(BPF_LINK_CREATE, &attr, sizeof(attr));
}

//= link_uprobe
/* Older headers lack link_create.uprobe_multi. */
static int link_uprobe(int program, const char *path, __u64 offset, __u64 ref_ctr_offset,
		       pid_t pid, bool retprobe, __u64 cookie)
{
	struct {
		__u32 prog_fd, target_fd, attach_type, link_flags;
		const char *path;
		__u64 *offsets, *ref_ctr_offsets, *cookies;
		__u32 cnt, flags, pid, padding;
	} attr = {
		.prog_fd = program,
		.attach_type = BPF_TRACE_UPROBE_MULTI,
		.path = path,
		.offsets = &offset,
		.ref_ctr_offsets = &ref_ctr_offset,
		.cookies = &cookie,
		.cnt = 1,
		.flags = retprobe,
		.pid = pid,
	};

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
 * ref_ctr_offset and cookie. Older headers lack those parts of the struct.
 */
static int link_info(int link, __u64 size, void *buffer)
{
	__u64 *info = memset(buffer, 0, 19 * 8), at = (unsigned long)buffer;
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
		info[3] = at + 128;
		info[4] = at + 136;
		info[5] = at + 144;
		info[6] = size | 1ULL << 32;
	} else if (size && type == 8) { /* BPF_LINK_TYPE_KPROBE_MULTI */
		info[2] = at + 128;
		info[3] = 1;
	} else if (size) {
		info[type == BPF_LINK_TYPE_RAW_TRACEPOINT ? 2 : 3] = at + 64;
		info[type == BPF_LINK_TYPE_RAW_TRACEPOINT ? 3 : 4] = size;
	}
	attr.info.info_len = 64;
	attr.info.info = at;
	return bpf(BPF_OBJ_GET_INFO_BY_FD, &attr, sizeof(attr));
}

//= read_btf
/* The id of bpf_cast_to_kern_ctx(), and offsets in struct perf_sample_data. */
static int cast_to_kern_ctx, sample_data_ip, sample_data_addr;

static const struct btf_type *next_btf_type(const struct btf_type *type)
{
	/* By kind: how many words follow the type once, and how many for each of its members. */
	static const int once[32] = { [1] = 1, [3] = 3, [14] = 1, [17] = 1 };
	static const int each[32] = { [4] = 3, [5] = 3, [6] = 2, [13] = 2, [15] = 3, [19] = 3 };
	int kind = BTF_INFO_KIND(type->info);

	return (const void *)((const __u32 *)(type + 1) + once[kind] +
			      each[kind] * BTF_INFO_VLEN(type->info));
}

static void read_btf(void)
{
	FILE *file = fopen("/sys/kernel/btf/vmlinux", "r");
	const struct btf_type *type, *end;
	struct btf_header header;
	const char *names;
	char *btf;
	int id = 1;

	if (!file || fread(&header, sizeof(header), 1, file) != 1 ||
	    fseek(file, header.hdr_len, SEEK_SET) ||
	    !(btf = malloc(header.str_off + header.str_len)) ||
	    fread(btf, header.str_off + header.str_len, 1, file) != 1)
		err(UNTESTED, "cannot test: /sys/kernel/btf/vmlinux");
	names = btf + header.str_off;
	end = (const void *)(btf + header.type_off + header.type_len);
	for (type = (const void *)(btf + header.type_off); type < end; type = next_btf_type(type), id++) {
		const struct btf_member *member = (const void *)(type + 1);
		int kind = BTF_INFO_KIND(type->info);

		if (kind == BTF_KIND_FUNC && !strcmp(names + type->name_off, "bpf_cast_to_kern_ctx"))
			cast_to_kern_ctx = id;
		if (kind != BTF_KIND_STRUCT || strcmp(names + type->name_off, "perf_sample_data"))
			continue;
		for (int left = BTF_INFO_VLEN(type->info); left; left--, member++) {
			if (!strcmp(names + member->name_off, "ip"))
				sample_data_ip = BTF_MEMBER_BIT_OFFSET(member->offset) / 8;
			if (!strcmp(names + member->name_off, "addr"))
				sample_data_addr = BTF_MEMBER_BIT_OFFSET(member->offset) / 8;
		}
	}
	if (!cast_to_kern_ctx)
		errx(UNTESTED, "cannot test: this kernel lacks bpf_cast_to_kern_ctx()");
	free(btf);
	fclose(file);
}

