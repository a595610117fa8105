#include "triage/repro/selftest.h"

#include <ctype.h>
#include <string.h>

#include "harness/program/facts.h"

#define NAME_LIMIT 48

char *selftest_name(const char *text)
{
	char *name = xzalloc(NAME_LIMIT + sizeof("test_")), *end = name;

	if (!isalpha((unsigned char)*text))
		end = stpcpy(name, "test_");
	for (; *text && *text != '(' && end < name + NAME_LIMIT; text++) {
		if (isalnum((unsigned char)*text))
			*end++ = tolower((unsigned char)*text);
		else if (end[-1] != '_')
			*end++ = '_';
	}
	if (end[-1] == '_')
		end[-1] = '\0';
	return name;
}

const char *c_test_name(struct writer *writer)
{
	return writer_keep(writer, selftest_name(writer->failure->selftest));
}

/* From Linux 6.19 on, lib.mk puts the harness on the include path. */
void write_selftest_include(struct writer *writer)
{
	bool is_on_path = release_version(writer->failure->release ?: "") >= KERNEL_VERSION(6, 19);

	template_use(writer->file, "selftest");
	template_write(writer->file, SECTION_HARNESS, "#include \"%skselftest_harness.h\"\n",
		       is_on_path ? "" : "../");
}

void write_selftest_around(struct writer *writer, const char *call, const char *untested)
{
	template_write(writer->file, SECTION_TEST,
		       "TEST(%s)\n{\n\tint status = %s;\n\n\tif (status == %s)\n"
		       "\t\tSKIP(return, \"cannot test here\");\n\tEXPECT_EQ(0, status);\n}\n\n"
		       "TEST_HARNESS_MAIN\n",
		       c_test_name(writer), call, untested);
}
