PYTHON ?= python3
UV := build/uv/bin/uv
DEV := .venv
SPARK := build/env/spark
SPARK35 := build/env/spark35
BENCH := build/env/bench
C_FILES := $(shell find include src tests examples bench -name '*.[ch]' -o -name '*.inc' 2>/dev/null)
PACKAGE_INPUTS := $(shell find include src cmake -type f) CMakeLists.txt

# Without cached bytecode, every process that a test or a benchmark starts compiles pandas again.
unexport PYTHONDONTWRITEBYTECODE
export PATH := $(CURDIR)/$(DEV)/bin:$(PATH)

.PHONY: build demo test test-c test-python test-large test-spark test-cluster test-package lint format bench clean
.PHONY: test-versions test-threads test-avx512 test-arm fuzz
.SECONDARY:

build: $(DEV)/.built

demo: build
	python examples/flights_demo.py

test: test-c test-python

test-c: $(DEV)/.installed
	cmake -S . -B build/asan -G Ninja -DVOLLEY_DEVELOPMENT=ON -DVOLLEY_SANITIZE=address,undefined
	cmake --build build/asan
	ctest --test-dir build/asan --output-on-failure -j 2

test-threads: $(DEV)/.installed
	cmake -S . -B build/tsan -G Ninja -DVOLLEY_DEVELOPMENT=ON -DVOLLEY_SANITIZE=thread
	cmake --build build/tsan --target test_udf_shapes test_model_scoring
	ctest --test-dir build/tsan --output-on-failure -R 'udf_shapes|model_scoring'

# The kernels that this processor may lack: AVX-512 through SIMDe, and NEON under qemu-user.
# They need Debian's libsimde-dev; and qemu-user, gcc-aarch64-linux-gnu and libc6-dev-arm64-cross.
test-avx512: $(DEV)/.installed
	cmake -S . -B build/avx512 -G Ninja -DVOLLEY_DEVELOPMENT=ON -DVOLLEY_EMULATE_AVX512=ON
	cmake --build build/avx512 --target test_forest
	build/avx512/test_forest

test-arm: $(DEV)/.installed
	cmake -S . -B build/arm -G Ninja -DVOLLEY_DEVELOPMENT=ON --toolchain cmake/aarch64-qemu.cmake
	cmake --build build/arm
	ctest --test-dir build/arm --output-on-failure -j 2

# Needs clang and its libFuzzer. The corpus grows in build/fuzz from run to run.
FUZZ_TARGETS ?= xgboost lightgbm transport
FUZZ_SECONDS ?= 15
fuzz: build
	CC=clang cmake -S . -B build/fuzz -G Ninja -DVOLLEY_FUZZ=ON -DVOLLEY_SANITIZE=address,undefined,fuzzer-no-link
	cmake --build build/fuzz --target $(addprefix fuzz_,$(FUZZ_TARGETS))
	python -m tests.fuzz.seeds build/fuzz/corpus
	for target in $(FUZZ_TARGETS); do \
		build/fuzz/fuzz_$$target build/fuzz/corpus/$$target -seed=1 -max_total_time=$(FUZZ_SECONDS) -timeout=10 \
			-rss_limit_mb=2048 -verbosity=0 -print_final_stats=1 -artifact_prefix=build/fuzz/ || exit 1; \
	done

test-python: build
	pytest -q -n 2 --dist loadfile --ignore tests/large --ignore tests/cluster --ignore tests/packaging

# Gigabytes of data.
test-large: build
	pytest -q tests/large

# The parity tests again, with real Spark as the judge of their expected values. Needs Java 17.
test-spark: $(SPARK)/.built test-cluster
	$(SPARK)/bin/pytest -q --engine spark tests/parity

test-cluster: $(SPARK)/.built $(SPARK35)/.built
	$(SPARK)/bin/pytest -q tests/cluster --deployment standalone
	$(SPARK)/bin/pytest -q tests/cluster --deployment connect
	$(SPARK35)/bin/pytest -q tests/cluster --deployment local

# The UDF tests again: on the oldest pandas, and on the newest pyspark client.
test-versions: $(SPARK)/.built build/env/newest/.built
	$(SPARK)/bin/pytest -q -n 2 --dist loadfile tests/worker tests/parity/test_udf_*.py
	build/env/newest/bin/pytest -q -n 2 --dist loadfile tests/parity/test_udf_*.py tests/parity/test_frames_*.py \
		tests/session/test_collect.py

# Installs Volley in each way that users do, and uses it from outside the checkout.
test-package: build
	pytest -q tests/packaging

lint: build
	ruff check .
	ruff format --check .
	mypy
	clang-format --dry-run --Werror $(C_FILES)
	cmake -S . -B build/lint -G Ninja -DVOLLEY_DEVELOPMENT=ON -DVOLLEY_PYTHON=ON
	grep -o '"file": "[^"]*' build/lint/compile_commands.json | cut -d '"' -f 4 | sort -u \
		| xargs -d '\n' -P 2 -n 4 clang-tidy --quiet -p build/lint
	clang-tidy --quiet examples/c/*.c tests/fuzz/*.c bench/*.c -- -Iinclude -Isrc

format: $(DEV)/.installed
	ruff check --fix-only -q .
	ruff format -q .
	clang-format -i $(C_FILES)

bench: $(BENCH)/.built
	$(BENCH)/bin/python -m bench $(SUITES)
	$(if $(SUITES),,$(BENCH)/bin/python -m bench.growth)

clean:
	rm -rf build $(DEV)

$(UV):
	$(PYTHON) -m venv build/uv
	build/uv/bin/pip install -q uv

# An environment holds the dependency group of its name, and an editable Volley.
group = $(patsubst $(DEV),dev,$(notdir $*))

%/.installed: pyproject.toml | $(UV)
	$(UV) venv -q --allow-existing --python $(CURDIR)/build/uv/bin/python $*
	$(UV) pip install -q --python $* -r pyproject.toml --extra engine --group $(group)
	touch $@

%/.built: %/.installed $(PACKAGE_INPUTS)
	$(UV) pip install -q --python $* --no-deps --no-build-isolation --reinstall -e . \
		-C build-dir=build/package/$(group) -C cmake.define.VOLLEY_DEVELOPMENT=ON -C install.strip=false
	touch $@
