#include "triage/versions.h"

#include <stdio.h>
#include <string.h>

#include "harness/program/facts.h"
#include "triage/document.h"

const char *const version_result_names[NR_VERSION_RESULTS] = {
	[VERSION_UNTRIED] = "untried",
	[VERSION_BAD] = "bad",
	[VERSION_GOOD] = "good",
	[VERSION_UNTESTED] = "untested",
};

struct version *versions_add(struct versions *versions, const char *release)
{
	struct version added = { 0 };
	int length = strspn(release, "0123456789.");
	size_t at = 0;

	if (!length || !release_version(release))
		return NULL;
	snprintf(added.name, sizeof(added.name), "%.*s", length, release);
	while (at < versions->count && strverscmp(versions->list[at].name, added.name) < 0)
		at++;
	if (at == versions->count || strcmp(versions->list[at].name, added.name) != 0) {
		(void)ARRAY_APPEND(versions->list, versions->count);
		memmove(&versions->list[at + 1], &versions->list[at],
			(versions->count - 1 - at) * sizeof(added));
		versions->list[at] = added;
	}
	return &versions->list[at];
}

static bool holds(const struct versions *versions, ptrdiff_t at)
{
	return at >= 0 && (size_t)at < versions->count;
}

static bool ends_series(const struct versions *versions, ptrdiff_t at, int direction)
{
	return !holds(versions, at + direction) ||
	       release_version(versions->list[at].name) !=
		       release_version(versions->list[at + direction].name);
}

struct version_edge versions_edge(const struct versions *versions, const struct version *from,
				  int direction)
{
	const struct version *bad = from;

	for (ptrdiff_t at = from - versions->list; holds(versions, at); at += direction) {
		const struct version *version = &versions->list[at];

		if (version->result == VERSION_GOOD)
			return (struct version_edge){ version, bad };
		bad = version->result == VERSION_BAD ? version : bad;
	}
	return (struct version_edge){ 0 };
}

/* The untried entry that is nearest to the middle of @edge, or NULL. */
static struct version *middle_of(struct versions *versions, struct version_edge edge)
{
	ptrdiff_t low = MIN(edge.good, edge.bad) - versions->list;
	ptrdiff_t high = MAX(edge.good, edge.bad) - versions->list, middle = (low + high) / 2;

	for (ptrdiff_t distance = 0; distance < high - low; distance++) {
		for (int side = -1; side <= 1; side += 2) {
			ptrdiff_t at = middle + side * distance;

			if (at > low && at < high && !versions->list[at].result)
				return &versions->list[at];
		}
	}
	return NULL;
}

/* First the far end of its own series, then the newest of each other, and last the very oldest. */
static struct version *next_to_try(struct versions *versions, struct version *from, int direction)
{
	struct version_edge edge = versions_edge(versions, from, direction);

	if (edge.good)
		return middle_of(versions, edge);
	for (ptrdiff_t at = from - versions->list; holds(versions, at); at += direction) {
		bool is_own =
			release_version(versions->list[at].name) == release_version(from->name);

		if (!versions->list[at].result &&
		    (ends_series(versions, at, is_own ? direction : 1) ||
		     !holds(versions, at + direction)))
			return &versions->list[at];
	}
	return NULL;
}

int versions_search(struct versions *versions, struct version *from, version_test *test,
		    void *context)
{
	int error = 0;

	for (int direction = -1; direction <= 1; direction += 2) {
		for (struct version *next;
		     !error && (next = next_to_try(versions, from, direction));)
			error = test(next, context);
	}
	return error;
}

json_t *versions_to_json(const struct versions *versions)
{
	json_t *json = json_array();

	for (size_t i = 0; i < versions->count; i++) {
		if (versions->list[i].result)
			json_array_append_new(
				json,
				json_pack("{ss ss}", "version", versions->list[i].name, "result",
					  version_result_names[versions->list[i].result]));
	}
	return json;
}

bool versions_from_json(json_t *json, struct versions *versions)
{
	for (size_t i = 0; i < json_array_size(json); i++) {
		const char *name, *word;
		struct version *version;
		int result;

		if (json_unpack(json_array_get(json, i), "{ss ss}", "version", &name, "result",
				&word))
			return false;
		version = versions_add(versions, name);
		result = name_index(version_result_names, NR_VERSION_RESULTS, word);
		if (!version || result < 0)
			return false;
		version->result = result;
	}
	return json_is_array(json);
}
