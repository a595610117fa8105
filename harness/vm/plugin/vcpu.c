#include "harness/vm/plugin/vcpu.h"

struct qemu_version {
	const int64_t *numbers;
};

WEAK struct qemu_version *qmp_query_version(void *error);
WEAK void qapi_free_VersionInfo(struct qemu_version *version);

struct vcpu *vcpus[VCPU_LIMIT];

static bool is_known_qemu(void)
{
	struct qemu_version *version;
	bool known;

	if (!qmp_query_version || !qapi_free_VersionInfo || !qemu_get_cpu || !curr_cflags ||
	    !tlb_flush_by_mmuidx)
		return false;
	version = qmp_query_version(NULL);
	known = version->numbers[0] == 7 && version->numbers[1] == 2;
	qapi_free_VersionInfo(version);
	return known;
}

static bool looks_as_expected(const struct vcpu *vcpu)
{
	uintptr_t distance = (uintptr_t)vcpu->registers - (uintptr_t)vcpu;

	if (distance < sizeof(struct tlbs) || distance > 16 * sizeof(struct tlbs) ||
	    vcpu->budget != (char *)vcpu->registers - 16 ||
	    (vcpu->registers->mode & MODE_LONG) != MODE_LONG)
		return false;
	for (int i = 0; i < TLB_COUNT; i++) {
		size_t size = tlb_size(tlbs_of(vcpu), i);

		if (size < 64 || size & (size - 1))
			return false;
	}
	return true;
}

void vcpus_find(void)
{
	static bool done;

	if (done)
		return;
	done = true;
	if (!is_known_qemu() || !looks_as_expected(qemu_get_cpu(0)))
		return;
	for (int i = 0; i < VCPU_LIMIT; i++)
		vcpus[i] = qemu_get_cpu(i);
}
