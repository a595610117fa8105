# make install, make uninstall and make dist: see docs/install.md.
PREFIX ?= /usr/local

# perfidy finds its other files beside its real path, so bin/ holds only a link.
INSTALLED_LIB = $(DESTDIR)$(PREFIX)/lib/perfidy
INSTALLED_DATA = $(DESTDIR)$(PREFIX)/share/perfidy
INSTALLED_DOCS = $(DESTDIR)$(PREFIX)/share/doc/perfidy
INSTALLED_LINK = $(DESTDIR)$(PREFIX)/bin/perfidy
INSTALLED_MANUAL = $(DESTDIR)$(PREFIX)/share/man/man1/perfidy.1
INSTALLED_COMPLETION = $(DESTDIR)$(PREFIX)/share/bash-completion/completions/perfidy

.PHONY: install uninstall dist test-install test-hosts

all: $(B)/perfidy.1

$(B)/perfidy.1: docs/perfidy.1.in scripts/manual $(B)/perfidy
	scripts/manual $(B)/perfidy <$< >$@.tmp
	mv $@.tmp $@

# An older release's known defects must not outlive it. scripts/bisect runs ../build/perfidy.
install: all
	rm -rf "$(INSTALLED_LIB)/corpus"
	install -D -t "$(INSTALLED_LIB)" $(B)/perfidy $(filter-out $(B)/corpus $(B)/perfidy-kernel,$(RUNTIME))
	find corpus -type f -exec install -D -m 644 {} "$(INSTALLED_LIB)/{}" \;
	install -D -t "$(INSTALLED_DATA)/scripts" scripts/bisect scripts/perfidy.sbatch
	ln -sfn ../../lib/perfidy "$(INSTALLED_DATA)/build"
	install -D -m 644 -t "$(INSTALLED_DATA)/kernel" kernel/*.config
	install -t "$(INSTALLED_DATA)/kernel" kernel/build kernel/pair kernel/fix
	install -m 644 -t "$(INSTALLED_DATA)/kernel" kernel/anchors.py
	install -D -m 644 -t "$(INSTALLED_DATA)/kernel/fixes" kernel/fixes/*.fix
	install -D -m 644 -t "$(INSTALLED_DATA)/kernel/debug" kernel/debug/sanitized kernel/debug/*.h
	install -D -m 644 -t "$(INSTALLED_DATA)/kernel/pmu" kernel/pmu/*.[ch]
	install -t "$(INSTALLED_DATA)/kernel/pmu" kernel/pmu/install
	ln -sfn ../../share/perfidy/kernel "$(INSTALLED_LIB)/perfidy-kernel"
	find $(wildcard *.md) docs -type f ! -name '*.in' \
		-exec install -D -m 644 {} "$(INSTALLED_DOCS)/{}" \;
	install -D -m 644 $(B)/perfidy.1 "$(INSTALLED_MANUAL)"
	install -D -m 644 scripts/completion.bash "$(INSTALLED_COMPLETION)"
	umask 022 && mkdir -p "$(DESTDIR)$(PREFIX)/bin"
	ln -sfn ../lib/perfidy/perfidy "$(INSTALLED_LINK)"

uninstall:
	rm -f "$(INSTALLED_LINK)" "$(INSTALLED_MANUAL)" "$(INSTALLED_COMPLETION)"
	rm -rf "$(INSTALLED_LIB)" "$(INSTALLED_DATA)" "$(INSTALLED_DOCS)"

dist:
	@test -e .git || { echo "make dist needs a git checkout" >&2; exit 1; }
	@git diff --quiet HEAD || echo "Uncommitted changes are left out of the archive." >&2
	@mkdir -p $(B)
	git archive --prefix=perfidy-$(VERSION)/ -o $(B)/perfidy-$(VERSION).tar.gz HEAD

$(B)/san/install_test: | all

test-install: dist
	scripts/packages build
	tests/install $(B)/perfidy-$(VERSION).tar.gz

test-hosts:
	scripts/packages hosts
	tests/hosts $(B)/hosts $(HOSTS)
