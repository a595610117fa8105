#include "harness/program/declared.h"

#include <strings.h>

struct declarations declared;

const struct declaration *declaration_named(const char *name)
{
	for_each_declaration(each) {
		if (!strcasecmp(each->name, name))
			return each;
	}
	return NULL;
}

const struct declaration *declaration_of_ioctl(const struct step *step)
{
	for_each_declaration(each) {
		if (step->op == OP_IOCTL && each->step.op == OP_IOCTL &&
		    each->step.request == step->request &&
		    each->step.ioctl_arg == step->ioctl_arg &&
		    each->step.by_pointer == step->by_pointer)
			return each;
	}
	return NULL;
}
