#include "tests/support/cli.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/base/file.h"

static char **kept;
static size_t kept_count;
static char *scratch_root;
static pid_t scratch_owner;

/* A string that stays reachable is no leak, which spares each test its clean-up. */
static char *keep(char *text)
{
	*ARRAY_APPEND(kept, kept_count) = text;
	return text;
}

struct cli_process cli_start(struct cli_streams streams, const char *const *args)
{
	struct cli_process process = {
		.out = memfd_create("out", MFD_CLOEXEC),
		.err = memfd_create("err", MFD_CLOEXEC),
	};
	char *argv[128] = { keep(runtime_path("perfidy")) };
	posix_spawn_file_actions_t actions;

	for (size_t i = 0; args[i]; i++) {
		assert_true(i + 2 < ARRAY_SIZE(argv));
		argv[i + 1] = (char *)args[i];
	}
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, 0, streams.in ?: "/dev/null", O_RDONLY, 0);
	if (streams.out)
		posix_spawn_file_actions_addopen(&actions, 1, streams.out,
						 O_WRONLY | O_CREAT | O_TRUNC, 0666);
	else
		posix_spawn_file_actions_adddup2(&actions, process.out, 1);
	posix_spawn_file_actions_adddup2(&actions, process.err, 2);
	assert_int_equal(posix_spawn(&process.pid, argv[0], &actions, NULL, argv, environ), 0);
	posix_spawn_file_actions_destroy(&actions);
	return process;
}

static const char *take_text(int fd)
{
	off_t size = lseek(fd, 0, SEEK_END);
	char *text = keep(xzalloc(size + 1));

	assert_int_equal(pread(fd, text, size, 0), size);
	close(fd);
	return text;
}

struct cli_result cli_wait(struct cli_process process)
{
	struct cli_result result;
	int status;

	assert_int_equal(waitpid(process.pid, &status, 0), process.pid);
	result.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
	result.out = take_text(process.out);
	result.err = take_text(process.err);
	/* The sanitizers exit with 1, which would pass for a finding. */
	assert_lacks(result.err, "Sanitizer");
	assert_lacks(result.err, ": runtime error: ");
	return result;
}

json_t *cli_json(struct cli_result result)
{
	json_error_t error;
	json_t *document = json_loads(result.out, 0, &error);

	if (!document)
		fail_msg("not JSON (%s):\n%s\n%s", error.text, result.out, result.err);
	return document;
}

void check_status(struct cli_result result, int expected, const char *file, int line)
{
	if (result.status == expected)
		return;
	fprintf(stderr, "exit status %d, expected %d\n%s%s", result.status, expected, result.out,
		result.err);
	_fail(file, line);
}

void check_contains(const char *text, const char *part, int wanted, const char *file, int line)
{
	if (!!strstr(text, part) == wanted)
		return;
	fprintf(stderr, "\"%s\" is %s:\n%s\n", part, wanted ? "missing from" : "unwanted in", text);
	_fail(file, line);
}

static void remove_scratch(void)
{
	if (getpid() == scratch_owner)
		folder_remove(scratch_root);
}

const char *scratch_path(const char *name)
{
	if (!scratch_root) {
		scratch_root = xasprintf("%s/perfidy-test.XXXXXX", getenv("TMPDIR") ?: "/tmp");
		scratch_owner = getpid();
		assert_non_null(mkdtemp(scratch_root));
		atexit(remove_scratch);
	}
	return keep(xasprintf("%s/%s", scratch_root, name));
}

const char *scratch_folder(void)
{
	char *path = (char *)scratch_path("XXXXXX");

	assert_non_null(mkdtemp(path));
	return path;
}

const char *scratch_file(const char *name, const char *text)
{
	const char *path = scratch_path(name);

	assert_int_equal(file_write(path, text, strlen(text)), 0);
	return path;
}
