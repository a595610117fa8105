/* Code that is meant for a guest's kernel checks this first, so that it never meets a real one. */
#ifndef PERFIDY_GUEST_BRAND_H
#define PERFIDY_GUEST_BRAND_H

#include <cpuid.h>
#include <stdbool.h>
#include <string.h>

#include "harness/program/wire.h"

#define CPUID_BRAND 0x80000002

static inline bool in_perfidy_guest(void)
{
	unsigned int brand[4];

	__cpuid(CPUID_BRAND, brand[0], brand[1], brand[2], brand[3]);
	return !memcmp(brand, LINK_CPU_BRAND, sizeof(LINK_CPU_BRAND));
}

#endif
