# Checks of campaigns that are too slow, or need too much of the machine, for "make test".
SOAK_MINUTES ?= 60

.PHONY: test-kills test-slurm test-soak test-scale

test-kills test-soak test-scale: test-%: setup
	scripts/packages campaign
	PERFIDY=$(abspath $(B)/perfidy) SOAK_MINUTES=$(SOAK_MINUTES) tests/campaign/$*

test-slurm: setup
	scripts/packages campaign slurm
	PERFIDY=$(abspath $(B)/perfidy) tests/campaign/slurm
