/*
 * QEMU plugin: counts the instructions that a guest runs, by where each block starts.
 *
 *   -plugin profile.so,out=FILE      FILE holds 64-bit counters, which outlast a killed QEMU
 *
 * Counter 0 is for user code, 1 for kernel code outside the image, and 2 + N for the N-th 16 bytes
 * of its text.
 */
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Plugin API version 1 (QEMU 7.2); Debian 12 ships no header for it. */
int qemu_plugin_version = 1;
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*cb)(uint64_t, void *));
void qemu_plugin_register_vcpu_tb_exec_inline(void *tb, int op, void *counter, uint64_t amount);
size_t qemu_plugin_tb_n_insns(const void *tb);
uint64_t qemu_plugin_tb_vaddr(const void *tb);

#define TEXT_START 0xffffffff81000000ULL /* needs nokaslr */
#define TEXT_SIZE (64 << 20)
#define GRAIN 16
#define FILE_SIZE ((2 + TEXT_SIZE / GRAIN) * sizeof(uint64_t))
#define INLINE_ADD 0

static uint64_t *counters;

static void on_translate(uint64_t id, void *tb)
{
	uint64_t address = qemu_plugin_tb_vaddr(tb), offset = address - TEXT_START;

	(void)id;
	qemu_plugin_register_vcpu_tb_exec_inline(
		tb, INLINE_ADD, &counters[offset < TEXT_SIZE ? 2 + offset / GRAIN : address >> 63],
		qemu_plugin_tb_n_insns(tb));
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv)
{
	int fd = argc && !strncmp(argv[0], "out=", 4) ? open(argv[0] + 4, O_RDWR | O_CREAT, 0666) :
							-1;

	(void)info;
	if (fd < 0 || ftruncate(fd, FILE_SIZE))
		return -1;
	counters = mmap(NULL, FILE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (counters == MAP_FAILED)
		return -1;
	qemu_plugin_register_vcpu_tb_trans_cb(id, on_translate);
	return 0;
}
