# A front for CMake. Each goal first installs the system packages that it lacks.
PREFIX ?= /usr/local
PYTEST = /usr/bin/python3 -m pytest
CTEST = ctest --output-on-failure --no-tests=error --parallel $(shell nproc) --test-dir

# GLib's own allocator, before 2.76, hides leaks and locks from the sanitizers.
test-%: export G_SLICE = always-malloc

# $(call configure,PRESET) and $(call build,PRESET,DIRECTORY,TARGETS)
configure = cmake --preset $(1) >/dev/null
build = $(call configure,$(1)) && cmake --build $(2) --target $(3)

.NOTPARALLEL:
.PHONY: all demo test test-unit test-threads test-processes test-command test-model test-fuzz lint \
        faults bench install package clean setup-build setup-test setup-bench

# Configuring only once keeps `sudo make install` from leaving root's files in the way.
all: setup-build
	@test -f build/build.ninja || $(call configure,release)
	@cmake --build build

setup-build setup-test setup-bench: setup-%:
	@scripts/setup $*

demo: all
	@scripts/demo build/bizid

test: test-unit test-threads test-processes test-command test-model test-fuzz

test-unit: setup-test
	@$(call build,asan,build/asan,unit_tests)
	$(CTEST) build/asan --exclude-regex 'test_(million|fork)$$'

test-threads: setup-test
	@$(call build,tsan,build/tsan,thread_tests)
	$(CTEST) build/tsan --tests-regex '_threads$$'

# No sanitizer: a million calls would be slow, and its allocator can hang a threaded program's child.
test-processes: setup-test
	@$(call build,release,build,test_million test_fork)
	$(CTEST) build --tests-regex 'test_(million|fork)$$'

test-command: setup-test all
	@$(call build,asan,build/asan,bizid_command tools)
	BIZID=$(CURDIR)/build/asan/bizid $(PYTEST) -n auto --dist loadgroup tests/e2e
	BIZID=$(CURDIR)/build/asan/bizid $(PYTEST) -n 4 -m quick tests/faults

test-model: setup-test
	tests/model/run

test-fuzz: setup-test
	@$(call build,fuzz,build/fuzz,fuzzers)
	scripts/fuzz $(FUZZ_SECONDS)

lint: setup-test
	@$(call configure,release)
	scripts/lint

# SERVERS lists Redis or Valkey server programs.
faults: setup-test all
	@$(call build,release,build,tools)
	tests/faults/run $(SERVERS)

bench: setup-bench all
	@$(call configure,release)
	bench/run

install: all
	cmake --install build --prefix "$(PREFIX)" --strip

package: all
	cd build && cpack

clean:
	rm -rf build
