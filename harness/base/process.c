#include "harness/base/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/base/log.h"

int process_output(const char *const *argv, const char *folder, char **output)
{
	posix_spawn_file_actions_t actions;
	int ends[2], status;
	size_t size = 1;
	pid_t pid;
	FILE *in;

	*output = xzalloc(size);
	if (pipe2(ends, O_CLOEXEC))
		return log_errno("a pipe");
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	if (folder)
		posix_spawn_file_actions_addchdir_np(&actions, folder);
	status = posix_spawnp(&pid, argv[0], &actions, NULL, (char *const *)argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	in = fdopen(ends[0], "r");
	if (getdelim(output, &size, '\0', in) < 0)
		**output = '\0';
	fclose(in);
	if (status)
		return log_error(EIO, "%s: %s", argv[0], strerror(status));
	waitpid(pid, &status, 0);
	return status;
}
