#include "cli/archive.h"
#include "cli/command.h"
#include "cli/options.h"
#include "harness/base/json.h"
#include "harness/vm/image.h"

struct fetch {
	bool list, json, vmlinux, source;
	struct archive archive;
};

static int fetch_all(struct fetch *fetch, const char *const *names, size_t count)
{
	int error = 0;

	for (size_t i = 0; !error && i < count; i++) {
		AUTO_FREE char *path = archive_main_file(&fetch->archive, names[i]);

		error = archive_fetch(&fetch->archive, names[i]);
		if (!error && fetch->vmlinux)
			error = archive_fetch_vmlinux(&fetch->archive, names[i]);
		if (!error)
			puts(path);
	}
	return error;
}

static void list_package(const struct fetch *fetch, const struct apt_package *package, json_t *rows)
{
	const char *release = archive_release(package);
	bool has_vmlinux = release && archive_sibling(&fetch->archive, package, "image", "-dbg");
	bool fetched = archive_has_fetched(&fetch->archive, package->version);

	if (rows)
		json_array_append_new(rows,
				      json_pack("{s:s, s:o, s:b, s:b}", "version", package->version,
						"release", json_from_text(release), "vmlinux",
						has_vmlinux, "fetched", fetched));
	else
		print_safely(stdout, "%-22s %-34s %-8s %s\n", package->version, release ?: "-",
			     has_vmlinux ? "yes" : "no", fetched ? "yes" : "no");
}

/* Here "latest" stands for every release, the last of which it would fetch. */
static int list_all(struct fetch *fetch, const char *const *names, size_t count)
{
	const struct apt_package *newest;
	int error = archive_open(&fetch->archive);
	json_t *rows;

	for (size_t i = 0; !error && i < count; i++)
		error = archive_find_newest(&fetch->archive, names[i], &newest);
	if (error)
		return error;
	rows = fetch->json ? json_array() : NULL;
	if (!rows)
		printf("%-22s %-34s %-8s %s\n", "VERSION", "RELEASE", "VMLINUX", "FETCHED");
	for (size_t i = 0; i < fetch->archive.apt.count; i++) {
		bool wanted = false;

		for (size_t j = 0; j < count; j++)
			wanted |= archive_answers_to(&fetch->archive,
						     &fetch->archive.apt.packages[i], names[j]);
		if (wanted)
			list_package(fetch, &fetch->archive.apt.packages[i], rows);
	}
	if (rows)
		output_json(json_pack("{s:o}", "kernels", rows));
	return 0;
}

static int check_request(const struct fetch *fetch, const struct operands *names)
{
	if (fetch->vmlinux && (fetch->source || fetch->list))
		return log_error(EINVAL, "--vmlinux goes with neither --source nor --list");
	if (fetch->json && !fetch->list)
		return log_error(EINVAL, "--json goes with --list");
	for (size_t i = 0; i < names->count; i++) {
		if (!is_release_name(names->list[i]))
			return log_error(EINVAL,
					 "cannot fetch \"%s\": expected a release such as 7.3 or "
					 "6.12.43, or " LATEST_KERNEL,
					 names->list[i]);
	}
	return 0;
}

static int fetch_main(int argc, char **argv)
{
	struct fetch fetch = { 0 };
	const struct flag flags[] = {
		{ "list", .boolean = &fetch.list,
		  .help = "show the archive's releases, oldest first" },
		{ "json", .boolean = &fetch.json, .help = "print that list as one JSON document" },
		{ "vmlinux", .boolean = &fetch.vmlinux,
		  .help = "also get the debug information; other commands then use it" },
		{ "source", .boolean = &fetch.source,
		  .help = "get the source archive instead of the image" },
		{ 0 },
	};
	const struct usage usage = {
		.synopsis = "[FLAG...] [RELEASE...]",
		.about = "Unpack Debian's stock kernels into the cache, and print their paths.\n"
			 "Nothing is installed, and root is not needed.\n\n"
			 "RELEASE is a series (5.10, 6.1, 6.12, 6.18, 7.3), a point release "
			 "(6.12.43),\n"
			 "a name from --list, or latest. The default is " DEFAULT_KERNEL
			 ". --kernel takes the same\n"
			 "names. A name gets its newest kernel and keeps it until you delete the\n"
			 "path's folder; only latest asks the archive every time.\n",
		.examples =
			"perfidy fetch\n"
			"perfidy fetch --list\n"
			"perfidy fetch --vmlinux 7.3 && perfidy fuzz --kernel 7.3 -o campaign\n",
		.flags = flags,
		.max_operands = ANY_NUMBER,
	};
	const char *const *names, *implied;
	struct operands operands;
	int error = options_parse(&usage, argc, argv, &operands);

	error = error ?: check_request(&fetch, &operands);
	if (error)
		return error;
	implied = fetch.list ? LATEST_KERNEL : DEFAULT_KERNEL;
	names = operands.count ? (const char *const *)operands.list : &implied;
	archive_init(&fetch.archive, fetch.source);
	error = (fetch.list ? list_all : fetch_all)(&fetch, names, operands.count ?: 1);
	archive_close(&fetch.archive);
	return error;
}

const struct command fetch_command = {
	"fetch",
	"unpack one of Debian's stock kernels into the cache",
	fetch_main,
};
