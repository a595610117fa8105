/*
 * Downloads one of Debian's kernels with the machine's own apt, which checks its signature, and
 * unpacks the image into the cache. apt gets private state, so this needs no root and no lists.
 */
#include <fcntl.h>
#include <glob.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/options.h"
#include "harness/base/file.h"
#include "harness/vm/image.h"

#define OUTPUT_LIMIT (16 << 20)

#define APT_REMEDY                                                                             \
	"Fetching needs apt with Debian 12's sources, and a way to reach them. Without them, " \
	"name any kernel with --kernel."

/* Read after the machine's own. The paths are relative to the work folder. */
static const char apt_configuration[] = "#clear APT::Update;\n"
					"#clear APT::Architectures;\n"
					"APT::Architecture amd64;\n"
					"APT::Default-Release \"\";\n"
					"Acquire::Languages none;\n"
					"Dir::Cache \"./\";\n"
					"Dir::State::lists \"./lists\";\n"
					"Dir::State::status \"/dev/null\";\n"
					"Dir::Etc::sourcelist \"./sources.list\";\n";

/* Runs a command in the current folder. Whether or not it succeeds, the caller frees @output. */
static bool capture(char **output, const char *const *argv)
{
	posix_spawn_file_actions_t actions;
	int status = -1, error;
	pid_t pid;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "output",
					 O_WRONLY | O_CREAT | O_TRUNC, 0666);
	posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
	error = posix_spawnp(&pid, argv[0], &actions, NULL, (char *const *)argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	if (!error)
		waitpid(pid, &status, 0);
	if (error || file_read("output", OUTPUT_LIMIT, output, NULL))
		*output = xasprintf("%s: %s\n", argv[0], strerror(error ?: EIO));
	return !status;
}

#define CAPTURE(output, ...) capture(output, (const char *const[]){ __VA_ARGS__, NULL })

static int write_sources(void)
{
	AUTO_FREE char *suites = NULL, *location = NULL, *sources = NULL;
	const char *main_archive;
	char path[PATH_MAX];

	if (!CAPTURE(&suites, "apt-get", "indextargets", "--no-release-info", "--format",
		     "<$(RELEASE) $(COMPONENT) $(REPO_URI)>") ||
	    !CAPTURE(&location, "apt-config", "shell", "FILE", "Dir::Etc::sourcelist/f"))
		return log_error(ENOENT, "cannot read apt's sources:\n%s" APT_REMEDY,
				 location ?: suites);
	if (sscanf(location, "FILE='%4095[^']", path) != 1 || !file_exists(path))
		sources = xstrdup("");
	else if (file_read(path, OUTPUT_LIMIT, &sources, NULL))
		return -EIO;

	/* A bare system lacks the only suite with 6.12. Its mirror has it beside the main archive.
	 */
	main_archive = strstr(suites, "<bookworm main ");
	if (main_archive && !strstr(suites, "<bookworm-security main ")) {
		const char *address = main_archive + strlen("<bookworm main ");
		AUTO_FREE char *own = sources;

		sources = xasprintf("%s\ndeb %.*s-security bookworm-security main\n", own,
				    (int)strcspn(address, ">") - 1, address);
	}
	return file_write("sources.list", sources, strlen(sources));
}

/* The name of the newest image package, from the metapackage that depends on it. */
static int find_package(const char *series, char **package)
{
	const char *metapackage =
		strcmp(series, "6.1") ? "linux-image-6.12-cloud-amd64" : "linux-image-cloud-amd64";
	AUTO_FREE char *pattern = xasprintf("Depends: linux-image-%s.", series);
	AUTO_FREE char *update = NULL, *versions = NULL;
	const char *name;

	/* A broken source that has nothing to do with kernels should not stop us. */
	CAPTURE(&update, "apt-get", "-c", "apt.conf", "-q", "update");
	CAPTURE(&versions, "apt-cache", "-c", "apt.conf", "show", metapackage);
	name = strstr(versions, pattern);
	if (!name)
		return log_error(ENOENT, "apt knows no %s for Linux %s:\n%s" APT_REMEDY,
				 metapackage, series, update);
	name += strlen("Depends: ");
	*package = xmemdup(name, strcspn(name, " ,\n"));
	return 0;
}

static int move_match(const char *pattern, const char *destination)
{
	glob_t found = { 0 };
	int error = 0;

	if (glob(pattern, 0, NULL, &found))
		error = log_error(ENOENT, "the download holds no %s", pattern);
	else if (rename(found.gl_pathv[0], destination))
		error = log_errno(destination);
	globfree(&found);
	return error;
}

/* Leaves "config" and, last, "vmlinuz" in the parent of the current folder. */
static int download(const char *series)
{
	AUTO_FREE char *package = NULL, *fetched = NULL, *unpacked = NULL;
	int error = folder_make("lists/partial");

	error = error ?: file_write("apt.conf", apt_configuration, strlen(apt_configuration));
	error = error ?: write_sources();
	error = error ?: find_package(series, &package);
	if (error)
		return error;
	log_note("downloading %s", package);
	if (!CAPTURE(&fetched, "apt-get", "-c", "apt.conf", "-q", "download", package))
		return log_error(EIO, "cannot download %s:\n%s" APT_REMEDY, package, fetched);
	error = move_match("linux-image-*.deb", "kernel.deb");
	if (!error && !CAPTURE(&unpacked, "dpkg-deb", "--extract", "kernel.deb", "root"))
		error = log_error(EIO, "cannot unpack %s:\n%s", package, unpacked);
	error = error ?: move_match("root/boot/config-*", "../config");
	return error ?: move_match("root/boot/vmlinuz-*", "../vmlinuz");
}

/* Leaves the process in @folder. */
static int fetch_into(const char *folder, const char *series)
{
	int lock, error = 0;

	if (folder_make(folder))
		return -EIO;
	lock = open(folder, O_RDONLY | O_CLOEXEC);
	if (lock < 0 || flock(lock, LOCK_EX) || fchdir(lock))
		error = log_errno(folder);
	/* Another perfidy may have done the work while this one waited. */
	if (!error && !file_exists("vmlinuz")) {
		error = folder_remove("work") ?: folder_make("work");
		if (!error)
			error = chdir("work") ? log_errno(folder) : download(series);
		if (!fchdir(lock))
			folder_remove("work");
	}
	close(lock);
	return error;
}

static int fetch_main(int argc, char **argv)
{
	const struct usage usage = {
		.synopsis = "[6.1|6.12]",
		.about =
			"Unpack one of Debian's stock kernels into the cache, and print its path.\n"
			"Nothing is installed, and root is not needed. A kernel that is there "
			"already\n"
			"stays; delete its folder to get Debian's latest. The default "
			"is " DEFAULT_KERNEL ".\n",
		.examples = "perfidy fetch\n"
			    "perfidy fetch 6.1 && perfidy run --kernel 6.1 my.prog\n",
		.max_operands = 1,
	};
	AUTO_FREE char *path = NULL, *folder = NULL;
	struct operands operands;
	const char *series;
	int error = options_parse(&usage, argc, argv, &operands);

	if (error)
		return error;
	series = operands.count ? operands.list[0] : DEFAULT_KERNEL;
	path = kernel_fetched_path(series);
	if (!path)
		return log_error(EINVAL, "cannot fetch \"%s\": expected 6.1 or 6.12", series);
	folder = xmemdup(path, strrchr(path, '/') - path);
	error = file_exists(path) ? 0 : fetch_into(folder, series);
	if (!error)
		puts(path);
	return error;
}

const struct command fetch_command = {
	"fetch",
	"unpack one of Debian's stock kernels into the cache",
	fetch_main,
};
