/* The model's reading of filters and of fetch arguments, against the kernel's documents. */
#include <errno.h>

#include "harness/oracle/model/fetch.h"
#include "harness/oracle/model/filter.h"
#include "tests/support/cli.h"
#include "tests/support/recording.h"

/* A record with who = 5, delta = -2, name = "worker", and a field whose value is not known. */
static struct filter_result apply(const char *text)
{
	static const char name[16] = "worker";
	struct entry entry = { .size = 48 };

	entry_put(&entry, 8, 8, 5);
	entry_put(&entry, 16, 2, -2);
	for (size_t i = 0; i < sizeof(name); i++)
		entry_put(&entry, 24 + i, 1, name[i]);
	return filter_apply(
		text,
		&(struct filter_subject){
			.facts = recording_facts(),
			.layout = " 8:8:u:who 16:2:i:delta 24:16:s:name 40:8:u:other 48:8:p:path",
			.entry = &entry,
			.comm = "init",
			.cpu = 0 });
}

static void filters_pass_what_they_say(void **state)
{
	static const struct {
		const char *text;
		enum maybe passes;
	} cases[] = {
		{ "who == 5", YES },
		{ "who>5", NO },
		{ "who & 4 && delta != -2", NO },
		{ "who < 2 && who < 3 || !(delta >= 0)", YES },
		{ "who == 5 || who == 6 && who == 7", YES },
		{ "!(!(who == 0x5))", YES },
		{ "delta < -1", YES },
		{ "name == \"worker\"", YES },
		{ "name == 'work'", NO },
		{ "name ~ \"work*\"", YES },
		{ "name ~ \"*ker\"", YES },
		{ "name ~ \"*rk*\"", YES },
		{ "name ~ \"[a-v]orke?\"", NO },
		{ "name ~ \"!w*\"", NO },
		{ "COMM == \"init\" && CPU == 0", YES },
		{ "CPU & CPUS{0}", YES },
		{ "other == 1", MAYBE },
		{ "other == 1 && who == 6", NO },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct filter_result result = apply(cases[i].text);

		if (result.fault || result.passes != cases[i].passes)
			fail_msg("%s: %d, %s", cases[i].text, result.passes,
				 result.fault ?: "valid");
	}
}

static void malformed_filters_must_be_refused(void **state)
{
	static const char *const texts[] = {
		"",
		"whom == 5",
		"(who == 5",
		"who == 5)",
		"who == 5 &&",
		"who == 5 && !",
		"who",
		"who ==",
		"who ~ 5",
		"who == \"a\"",
		"name == 1",
		"name < \"a\"",
		"name == \"a",
		"who == -1",
		"who == 5 who == 5",
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		if (!apply(texts[i]).fault)
			fail_msg("%s: valid", texts[i]);
	}
}

static void only_a_kernel_pointer_reads_a_kernel_string(void **state)
{
	(void)state;
	assert_true(apply("who == 6 && path ~ \"a*\"").reads_kernel_string);
	assert_false(apply("path.ustring == \"a\"").reads_kernel_string);
	assert_false(apply("name == \"a\" || COMM == \"a\"").reads_kernel_string);
}

static void fetch_arguments_are_valid_only_at_some_sites(void **state)
{
	static const struct fetch_site user = { .at_entry = YES },
				       entry = { .in_kernel = true, .at_entry = YES },
				       leaving = { .on_return = true, .at_entry = YES };
	static const struct {
		const char *text;
		const struct fetch_site *site;
		int error;
	} cases[] = {
		{ "a=%di:u8 +8(+0(%sp)):string[2] $comm \\-3:s16", &user, 0 },
		{ "%di:b4@2/32 @+0x100:x8[4] $stack3", &user, 0 },
		{ "a=$arg1 \\\"text\":string %ip:symstr", &entry, 0 },
		{ "$retval", &leaving, 0 },
		{ "$retval", &user, EINVAL },
		{ "a=$arg1", &user, EINVAL },
		{ "@+8", &entry, EINVAL },
		{ "%ip:symstr", &user, EINVAL },
		{ "$stack9999", &entry, EINVAL },
		{ "%zz", &user, EINVAL },
		{ "%di:string", &user, EINVAL },
		{ "%di:u8[2]", &user, EINVAL },
		{ "+0(%di):u8[65]", &user, EINVAL },
		{ "%di:b9@0/8", &user, EINVAL },
		{ "$comm:u8", &user, EINVAL },
		{ "+0($comm)", &user, EINVAL },
		{ "a=%di a=%si", &user, EINVAL },
		{ "common_pid=%di", &user, EINVAL },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct fetch fetch;

		fetch_parse(&fetch, cases[i].text, *cases[i].site);
		if (fetch.error != cases[i].error || (fetch.is_lost && !fetch.error))
			fail_msg("%s: error %d", cases[i].text, fetch.error);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(filters_pass_what_they_say),
		cmocka_unit_test(malformed_filters_must_be_refused),
		cmocka_unit_test(only_a_kernel_pointer_reads_a_kernel_string),
		cmocka_unit_test(fetch_arguments_are_valid_only_at_some_sites),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
