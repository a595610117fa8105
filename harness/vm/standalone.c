#include "harness/vm/standalone.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "harness/base/file.h"
#include "harness/base/log.h"
#include "harness/program/link.h"
#include "harness/vm/image.h"

#define EXECUTABLE_LIMIT (128 << 20)
#define DATA_LIMIT (LINK_REQUEST_LIMIT - sizeof(struct link_order))
#define DEFAULT_SECONDS 10
#define SECONDS_TO_DIE 5

static int send_order(struct vm *vm, const struct link_order *order, const char *data, size_t size,
		      struct vm_result *result)
{
	AUTO_FREE struct link_order *request = xzalloc(sizeof(*order) + size);

	*request = *order;
	if (size)
		memcpy(request->data, data, size);
	return vm_run(vm, request, sizeof(*order) + size, result);
}

static int start_guest(struct vm *vm, const struct blob *executable)
{
	int error = vm_restore(vm);

	for (size_t at = 0; !error && at < executable->size; at += DATA_LIMIT) {
		struct vm_result result;

		error = send_order(vm, &(struct link_order){ LINK_ORDER_APPEND },
				   executable->data + at, MIN(DATA_LIMIT, executable->size - at),
				   &result);
		if (!error && result.end != VM_DONE)
			error = log_error(EIO, "the guest did not take the executable:\n%s",
					  result.console);
	}
	return error;
}

static struct blob join_arguments(const char *const *arguments)
{
	struct blob joined = { 0 };

	for (; arguments && *arguments; arguments++) {
		size_t size = strlen(*arguments) + 1;

		joined.data = xreallocarray(joined.data, joined.size + size, 1);
		memcpy(joined.data + joined.size, *arguments, size);
		joined.size += size;
	}
	return joined;
}

static struct standalone_run describe(const struct vm_result *result)
{
	size_t header_size = MIN(result->reply_size, sizeof(struct link_outcome));
	struct link_outcome outcome = { 0 };
	int status;

	memcpy(&outcome, result->reply, header_size);
	status = outcome.wait_status;
	return (struct standalone_run){
		.end = result->end,
		.timed_out = outcome.timed_out,
		.status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status),
		.output = xmemdup((const char *)result->reply + header_size,
				  result->reply_size - header_size),
		.console = xstrdup(result->console),
	};
}

static int run_all(struct vm *vm, const struct standalone_job *job, const struct blob *executable,
		   struct standalone_result *result)
{
	struct link_order order = { LINK_ORDER_RUN, job->seconds ?: DEFAULT_SECONDS };
	struct blob arguments = join_arguments(job->arguments);
	struct vm_result last = { .end = VM_DIED };
	int error = 0;

	vm_set_patience(vm, order.seconds + SECONDS_TO_DIE);
	while (!error && result->count < MAX(job->runs, 1)) {
		if (last.end != VM_DONE || !job->same_guest)
			error = start_guest(vm, executable);
		error = error ?: send_order(vm, &order, arguments.data, arguments.size, &last);
		if (!error)
			*ARRAY_APPEND(result->runs, result->count) = describe(&last);
	}
	free(arguments.data);
	return error;
}

int standalone_run(const struct vm_options *given, const struct standalone_job *job,
		   struct standalone_result *result)
{
	struct vm_options options = *given;
	struct blob executable = { 0 };
	struct vm *vm = NULL;
	int error;

	*result = (struct standalone_result){ 0 };
	options.standalone = true;
	options.initramfs = options.snapshot = NULL;
	error = file_read(job->executable, EXECUTABLE_LIMIT, &executable.data, &executable.size);
	error = error ?: vm_open(&options, &vm);
	error = error ?: run_all(vm, job, &executable, result);
	vm_close(vm);
	free(executable.data);
	if (error)
		standalone_result_free(result);
	return error;
}

void standalone_result_free(struct standalone_result *result)
{
	for (size_t i = 0; i < result->count; i++) {
		free(result->runs[i].output);
		free(result->runs[i].console);
	}
	free(result->runs);
	*result = (struct standalone_result){ 0 };
}
