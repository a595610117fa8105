# Guest kernels: see docs/kernels.md.
KERNEL_FLAVOR ?= fast
KERNEL_OUT ?= build/kernel/$(KERNEL_FLAVOR)
KERNEL_SRC ?=

# "perfidy check --tree" finds the build scripts here.
RUNTIME += $(B)/perfidy-kernel

$(B)/perfidy-kernel:
	@mkdir -p $(@D)
	ln -sfn $(abspath kernel) $@

.PHONY: kernel
kernel: ## build a guest kernel (KERNEL_FLAVOR=fast|debug|debug-faults|yardstick|faults|mutants|pmu|pmu-faults, KERNEL_SRC=, KERNEL_OUT=)
	B='$(B)' kernel/build '$(KERNEL_FLAVOR)' '$(KERNEL_OUT)' '$(KERNEL_SRC)'
