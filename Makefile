# `make` builds build/facetd. docs/development.md lists the other targets and these switches.
BUILD ?= build
SANITIZE ?=
WERROR ?=
CFLAGS ?= -O2 -g
VERSION := 0.2.0

include config/cuda.mk

.DELETE_ON_ERROR:
.SECONDARY:
MAKEFLAGS += --no-builtin-rules --no-print-directory

all: $(BUILD)/facetd
ifneq ($(CUDA),1)
	$(info Built without CUDA, so $(BUILD)/facetd runs on the CPU alone: $(WHY_NO_CUDA))
endif

# ---- Flags. No contraction anywhere: every processor must round alike.

PACKAGES := libmicrohttpd gnutls nettle jansson libpng libjpeg libwebp libdeflate zlib libzip expat sqlite3 libsystemd inih libnats
AVX2 := $(if $(filter x86_64%,$(shell $(CC) -dumpmachine 2>/dev/null)),1)
DEFINES := -I. -D_GNU_SOURCE -DFACETD_VERSION='"$(VERSION)"' $(if $(AVX2),-DWITH_AVX2) \
	$(if $(filter 1,$(CUDA)),-DWITH_CUDA)
WARNINGS := -Wall -Wextra -Wshadow -Wvla $(if $(WERROR),-Werror)
SANITIZERS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
COMMON = $(DEFINES) $(CPPFLAGS) $(WARNINGS) $(SANITIZERS) -pthread -ffp-contract=off -fno-math-errno \
	-fno-trapping-math -fvect-cost-model=dynamic -MMD -MP $(CFLAGS)
ifneq ($(findstring clang,$(CC)),)
COMMON := $(filter-out -fvect-cost-model=%,$(COMMON))
endif
# Below -O2, GCC leaves out vzeroupper unless it has the last flag, and the SSE code that follows then crawls.
AVX2_FLAGS := -mavx2 -mfma -mbmi -mbmi2 $(if $(findstring clang,$(CC)),,-fexpensive-optimizations)
COMPILE_C = $(CC) -std=gnu17 $(COMMON)
COMPILE_CXX = $(CXX) -std=gnu++17 $(COMMON)
COMPILE_CUDA = $(NVCC_LAUNCHER) $(NVCC) -std=c++20 -O3 -lineinfo -fmad=false $(DEFINES) -Xfatbin -compress-all \
	-Xcompiler -Wall,-Wextra,-ffp-contract=off,-fPIC $(if $(WERROR),-Werror all-warnings) -MMD -MP -MF $(@:.o=.d) \
	$(GENCODE) $(NVCCFLAGS)
LIBRARIES = $(shell pkg-config --libs $(PACKAGES)) -lmeshoptimizer -lstdc++ -lm
ifeq ($(CUDA),1)
CUDA_HOME := $(dir $(realpath $(NVCC)))..
LIBRARIES += $(addprefix -L,$(wildcard $(CUDA_HOME)/lib64 $(CUDA_HOME)/targets/*/lib)) -lcudart_static -ldl -lrt
endif
# A bundle keeps its libraries in lib/, beside the programs or one folder up.
LINK = $(CC) $(SANITIZERS) -pthread $(LDFLAGS) -Wl,--as-needed \
	-Wl,--disable-new-dtags,-rpath,'$$ORIGIN/lib:$$ORIGIN/../lib'

# ---- Sources. A folder with a rules.mk builds something of its own.

sources = $(sort $(shell find $(1) -name '$(2)' -not -path 'protocol/import/child/*'))
objects = $(patsubst %,$(BUILD)/obj/%.o,$(1))
KERNEL_LISTS := $(call sources,kernels,list.h)
LIBRARY_OBJECTS := $(call objects,$(call sources,kernels protocol,*.c) $(call sources,protocol,*.cpp) \
	$(KERNEL_LISTS:=.cpu) $(if $(AVX2),$(KERNEL_LISTS:=.avx2)) \
	$(if $(filter 1,$(CUDA)),$(KERNEL_LISTS:=.cuda) $(call sources,kernels,*.cu)))
SERVER_OBJECTS := $(call objects,$(call sources,server,*.c))
LIBRARY := $(BUILD)/libfacetd.a

# Objects are made again when the switches that they depend on change.
define remember
ifneq ($(strip $(2)),$$(file <$(BUILD)/$(1)))
$$(shell mkdir -p $(BUILD))
$$(file >$(BUILD)/$(1),$(strip $(2)))
endif
endef
$(eval $(call remember,switches,$(CC) $$(CFLAGS) $$(SANITIZE) $(VERSION) $(AVX2)))
$(eval $(call remember,cuda-switches,$(CUDA) $(NVCC) $(CUDA_ARCHS)))
$(call objects,kernels/device/cuda/absent.c): $(BUILD)/cuda-switches

# With V=1, commands are shown in full.
step = @mkdir -p $(@D) $(if $(V),,&& echo "  $(1) $(patsubst $(BUILD)/%,%,$@)")
QUIET := $(if $(V),,@)

$(BUILD)/obj/%.c.o: %.c $(BUILD)/switches
	$(call step,CC)
	$(QUIET)$(COMPILE_C) -c $< -o $@
$(BUILD)/obj/%.cpp.o: %.cpp $(BUILD)/switches
	$(call step,CXX)
	$(QUIET)$(COMPILE_CXX) -c $< -o $@
$(BUILD)/obj/%.cu.o: %.cu $(BUILD)/switches $(BUILD)/cuda-switches
	$(call step,NVCC)
	$(QUIET)$(COMPILE_CUDA) -c $< -o $@
$(BUILD)/obj/%.h.cpu.o: %.h $(BUILD)/switches $(BUILD)/cuda-switches
	$(call step,CC)
	$(QUIET)$(COMPILE_C) -DEXPAND_CPU -include $< -x c -c kernels/device/expand.in -o $@
$(BUILD)/obj/%.h.avx2.o: %.h $(BUILD)/switches
	$(call step,CC)
	$(QUIET)$(COMPILE_C) -DEXPAND_AVX2 $(AVX2_FLAGS) -include $< -x c -c kernels/device/expand.in -o $@
$(BUILD)/obj/%.h.cuda.o: %.h $(BUILD)/switches $(BUILD)/cuda-switches
	$(call step,NVCC)
	$(QUIET)$(COMPILE_CUDA) -DEXPAND_CUDA -include $< -x cu -c kernels/device/expand.in -o $@

$(LIBRARY): $(LIBRARY_OBJECTS)
	$(call step,AR)
	$(QUIET)rm -f $@ && $(AR) qcsT $@ $^

$(BUILD)/facetd: $(SERVER_OBJECTS) $(LIBRARY_OBJECTS)
	$(call step,LINK)
	$(QUIET)$(LINK) $^ $(LIBRARIES) -o $@

# ---- Commands. Each of these installs the packages that it lacks.

include config/packages.mk
IN_PARALLEL = $(if $(findstring -j,$(MAKEFLAGS)),,-j$(shell nproc))

setup:
	$(call install_packages,$(BUILD_PACKAGES))

demo: setup
	$(call install_packages,$(DEMO_PACKAGES))
	@$(MAKE) $(IN_PARALLEL) $(FOR_THIS_MACHINE) all
	@docs/demo.sh $(BUILD)/facetd $(BUILD)/demo.png

run: setup
	@$(MAKE) $(IN_PARALLEL) all
	$(BUILD)/facetd $(ARGS)

# The copies in the tree of what the program's tables say, the Python client's methods, and the pinned hashes of its answers.
generate: all
	$(BUILD)/facetd openapi >protocol/openapi.json
	python3 protocol/python/generate.py protocol/openapi.json >$(BUILD)/routes.py
	cp $(BUILD)/routes.py protocol/python/facetd/routes.py
	$(BUILD)/facetd default-config >config/facetd.conf
	$(BUILD)/facetd hashes --device cpu >$(BUILD)/hashes.txt
	LC_ALL=C sort -t: -k1.18,1 -s $(BUILD)/hashes.txt >server/service/hashes.txt

clean:
	rm -rf $(BUILD)

include $(wildcard */rules.mk */*/rules.mk)
-include $(shell find $(BUILD) -path '$(BUILD)/obj/*.d')

.PHONY: all setup demo run generate clean
