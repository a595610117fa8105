#include "fuzz/check/tree.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "harness/base/file.h"
#include "harness/base/log.h"
#include "harness/base/process.h"

/* The script says itself why it fails. The caller frees *@output. */
static int run_script(const char *const *argv, char **output)
{
	int status = process_output(argv, NULL, output);

	if (status <= 0)
		return status;
	return WIFEXITED(status) && WEXITSTATUS(status) == EXIT_USAGE ?
		       -EINVAL :
		       log_error(EIO, "there are no two kernels to compare");
}

int tree_build(struct check_request *request, struct built_pair *built)
{
	AUTO_FREE char *script = runtime_path("perfidy-kernel/pair"), *cache = cache_path("trees");
	const char *argv[] = { script, request->flavor ?: "fast", request->tree, request->revision,
			       cache,  request->kconfig,	  NULL };
	AUTO_FREE char *output = NULL;
	int error = run_script(argv, &output);
	char *rest = output;

	if (error)
		return error;
	for (int side = 0; side < NR_SIDES; side++) {
		const char *folder = strsep(&rest, "\n") ?: "";

		request->guests[side].kernel = built->kernels[side] =
			xasprintf("%s/bzImage", folder);
		request->guests[side].vmlinux = built->vmlinuxes[side] =
			xasprintf("%s/vmlinux", folder);
	}
	request->diff = built->diff = xstrdup(strsep(&rest, "\n") ?: "");
	return 0;
}

void built_pair_free(struct built_pair *built)
{
	for (int side = 0; side < NR_SIDES; side++) {
		free(built->kernels[side]);
		free(built->vmlinuxes[side]);
	}
	free(built->diff);
}
