# Benchmarks: see docs/performance.md. Each builds its kernel first, unless it is given one.
BENCH_SECONDS ?= 300
FAULTS_KERNEL ?= build/kernel/faults
YARDSTICK_KERNEL ?= build/kernel/yardstick

build/kernel/%/bzImage:
	$(MAKE) kernel KERNEL_FLAVOR=$* KERNEL_OUT=$(@D)

.PHONY: bench-faults bench-reach
bench-faults: all $(FAULTS_KERNEL)/bzImage
	scripts/packages bench
	bench/faults $(B)/perfidy $(FAULTS_KERNEL)/bzImage $(B)/bench/faults $(FAULTS)

bench-reach: all $(YARDSTICK_KERNEL)/bzImage
	scripts/packages bench
	bench/reach $(B)/perfidy $(YARDSTICK_KERNEL) $(B)/bench/reach $(BENCH_SECONDS)
