# Benchmarks: see docs/performance.md. Each builds its kernel first, unless it is given one.
BENCH_SECONDS ?= 300
HISTORY_SECONDS ?= 120
BENCH_TOOLS ?=
BENCH_SEEDS ?= 1 2 3
BENCH_CPU ?= 0
BENCH_OUT ?= $(B)/bench/peers
FAULTS_KERNEL ?= build/kernel/faults
RACES_KERNEL ?= build/kernel/faults-7.3
MUTANTS_KERNEL ?= build/kernel/mutants
MUTANT_SEED ?= 1
YARDSTICK_KERNEL ?= build/kernel/yardstick

build/kernel/%/bzImage:
	$(MAKE) kernel KERNEL_FLAVOR=$* KERNEL_OUT=$(@D)

.PHONY: bench bench-build bench-changes bench-faults bench-history bench-mutants bench-races bench-reach bench-reproducers
bench: bench-build
	bench/run --build $(B) --kernel $(YARDSTICK_KERNEL) --output $(BENCH_OUT) \
		--seconds $(BENCH_SECONDS) --cpu $(BENCH_CPU) --seeds $(BENCH_SEEDS) \
		$(if $(BENCH_TOOLS),--tools $(BENCH_TOOLS))

# "make test" builds these too, so that the compiler checks them.
BENCH_PROGRAMS := $(addprefix $(B)/bench-,standalone sample survey stopwatch.so)

bench-build: all $(YARDSTICK_KERNEL)/bzImage $(BENCH_PROGRAMS) $(B)/bench-trinity
	scripts/packages bench

$(B)/bench-standalone: $(B)/obj/bench/standalone.o $(B)/libperfidy.a
	$(CC) $(LDFLAGS) $^ $(LIBS) -o $@

$(B)/bench-survey: $(B)/obj/bench/survey.o $(B)/libperfidy.a
	$(CC) $(LDFLAGS) $^ $(LIBS) -o $@

$(B)/bench-sample: $(B)/obj/bench/limit/sample.o $(B)/libperfidy.a
	$(CC) $(LDFLAGS) $^ $(LIBS) -o $@

$(B)/bench-stopwatch.so: bench/limit/stopwatch.c bench/limit/plain.h $(wildcard harness/vm/plugin/versions.*)
	$(CC) $(BASE_CFLAGS) -O2 -shared -fPIC -fvisibility=hidden $(filter %.c,$^) -o $@

# trinity is unpacked, never installed, and is not executable until it is in a guest.
$(B)/trinity/trinity:
	rm -rf $(@D) && mkdir -p $(@D) && cd $(@D) && apt-get download trinity
	ln -s $$($(CC) -print-file-name=libc.so.6) $(@D)/libc
	ln -s /lib64/ld-linux-x86-64.so.2 $(@D)/loader
	dpkg-deb --fsys-tarfile $(@D)/*.deb | tar -xO ./usr/bin/trinity >$@.part
	mv $@.part $@

$(B)/bench-trinity: bench/trinity.c $(B)/trinity/trinity
	$(CC) $(BASE_CFLAGS) -O2 -static -s -Wa,-I$(B)/trinity $< -o $@

bench-faults: all $(FAULTS_KERNEL)/bzImage
	scripts/packages bench
	bench/faults $(B)/perfidy $(FAULTS_KERNEL)/bzImage $(B)/bench/faults $(FAULTS)

bench-history: all
	bench/history $(B)/perfidy $(B)/bench/history --seconds $(HISTORY_SECONDS) --cpu $(BENCH_CPU)

bench-races: all
	scripts/packages bench
	$(MAKE) kernel KERNEL_FLAVOR=faults KERNEL_SRC=7.3 KERNEL_OUT=$(RACES_KERNEL)
	CPUS=2 SECONDS_EACH=600 bench/faults $(B)/perfidy $(RACES_KERNEL)/bzImage $(B)/bench/races \
		$(or $(FAULTS),$(wildcard kernel/faults/races/*.fault))
	bench/findings $(B)/perfidy $(B)/bench/races

bench-changes: all $(FAULTS_KERNEL)/bzImage
	scripts/packages bench
	bench/changes $(B)/perfidy $(FAULTS_KERNEL)/bzImage $(B)/bench/changes $(FAULTS)

bench-mutants: all $(B)/bench-survey
	MUTANT_SEED=$(MUTANT_SEED) $(MAKE) kernel KERNEL_FLAVOR=mutants KERNEL_OUT=$(MUTANTS_KERNEL)
	bench/mutants --build $(B) --kernel $(MUTANTS_KERNEL) --output $(B)/bench/mutants-$(MUTANT_SEED)

bench-reach: all $(YARDSTICK_KERNEL)/bzImage
	scripts/packages bench
	bench/reach $(B)/perfidy $(YARDSTICK_KERNEL) $(B)/bench/reach $(BENCH_SECONDS)

bench-reproducers: KERNELS := 6.12 6.1 7.3
bench-reproducers: setup all
	scripts/packages bench
	bench/reproducers $(B)/perfidy $(B)/bench/reproducers 6.12 $(FIXED_KERNEL) 7.3 6.1
