#include "fuzz/generator/novelties.h"

#include <string.h>
#include <sys/ioctl.h>

#include "fuzz/generator/values.h"
#include "harness/program/declared.h"

#define DECLARED_PERCENT 35
#define PERF_IOCTL_TYPE '$'
#define UNUSED_IOCTL_BIT 0x40

static bool fits(const struct declaration *declaration, const struct step *open)
{
	return declaration->step.op != OP_IOCTL &&
	       (strcmp(declaration->field->name, "config") != 0 ||
		theme_of_source(open) == THEME_SOFTWARE);
}

void draw_declared(struct builder *builder, struct step *open)
{
	for_each_declaration(each) {
		const struct field *field = each->field;

		if (!fits(each, open) || !chance(builder, DECLARED_PERCENT))
			continue;
		if (each->kind == DECLARES_WORD)
			change_field(builder, open, field);
		else if (each->kind == DECLARES_FLAG || field->kind == FIELD_FLAGS)
			field_set(field, open, field_get(field, open) | each->value);
		else
			field_set(field, open, each->value);
	}
}

const struct step *draw_declared_ioctl(struct builder *builder)
{
	const struct step *choice = NULL;
	unsigned int seen = 0;

	for_each_declaration(each) {
		if (each->step.op == OP_IOCTL && !rng_below(builder->rng, ++seen))
			choice = &each->step;
	}
	return choice;
}

bool tune_ioctl(struct builder *builder, struct step *step)
{
	const struct step *known = draw_declared_ioctl(builder);

	if (known && chance(builder, 95)) {
		step->request = known->request;
		step->ioctl_arg = known->ioctl_arg;
		step->by_pointer = known->by_pointer;
		return true;
	}
	step->by_pointer = chance(builder, 50);
	step->request = rng_below(builder->rng, UNUSED_IOCTL_BIT);
	if (step->by_pointer)
		step->request |= _IOC(PICK(builder, _IOC_READ, _IOC_WRITE), 0, 0, sizeof(uint64_t));
	step->ioctl_arg = builder_scale(builder, 0, 16);
	return true;
}

void keep_to_declarations(struct step *step)
{
	const struct declaration *declaration = declaration_of_ioctl(step);
	bool is_stated = declaration && !step->fail && !step->race;

	step->expect = is_stated ? declaration->step.expect : EXPECT_NOTHING;
	step->expect_word = is_stated ? declaration->step.expect_word : 0;
	if (step->op == OP_IOCTL && !declaration)
		step->request =
			_IOC(_IOC_DIR(step->request), PERF_IOCTL_TYPE,
			     _IOC_NR(step->request) | UNUSED_IOCTL_BIT, _IOC_SIZE(step->request));
}
