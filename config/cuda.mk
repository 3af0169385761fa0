# Chooses the CUDA compiler and the GPUs to build for. It sets CUDA to 1 or 0, and WHY_NO_CUDA with 0.
#
# The nvcc on the PATH is tried first, then the toolkit's usual folder. One that is too old for C++20, as
# Debian 12's own is, or that refuses the host's compiler, is passed over.
CUDA_TOOLKIT ?= /usr/local/cuda
WANTED_ARCHS := 75 80 90 100 120

ifeq ($(CUDA),0)
WHY_NO_CUDA := CUDA=0
else
NVCC_CANDIDATES := $(or $(NVCC),$(shell command -v nvcc) $(wildcard $(CUDA_TOOLKIT)/bin/nvcc))
try_nvcc = $(1) -std=c++20 -x cu -E /dev/null -o /dev/null
override NVCC := $(shell for nvcc in $(NVCC_CANDIDATES); do \
	$(call try_nvcc,$$nvcc) 2>/dev/null && echo $$nvcc && break; done)
WHY_NO_CUDA = $(or $(strip $(foreach nvcc,$(NVCC_CANDIDATES),\
	$(nvcc) says: $(shell $(call try_nvcc,$(nvcc)) 2>&1 | grep -im1 -e error -e fatal -e found))),\
	there is no nvcc on the PATH or in $(CUDA_TOOLKIT)/bin)
ifeq ($(CUDA)$(NVCC),1)
$(error CUDA=1, but $(WHY_NO_CUDA))
endif
override CUDA := $(if $(NVCC),1,0)
endif

ifeq ($(CUDA),1)
CUDA_ARCHS ?= $(filter $(patsubst sm_%,%,$(shell $(NVCC) --list-gpu-code)),$(WANTED_ARCHS))
CUDA_ARCHS := $(CUDA_ARCHS)
endif

# Cards after Hopper get their machine code from its PTX, which saves compiling the sources again. The newest
# PTX is kept too, for cards that are not listed. That does not replace their own code, since a driver refuses
# PTX from a toolkit that is newer than itself.
ptx_of = compute_$(if $(filter $(1),100 103 110 120 121),90,$(1))
GENCODE = $(foreach arch,$(CUDA_ARCHS),-gencode arch=$(call ptx_of,$(arch)),code=sm_$(arch)) \
	$(foreach ptx,$(call ptx_of,$(lastword $(CUDA_ARCHS))),-gencode arch=$(ptx),code=$(ptx))

# Switches that build for this machine's cards alone.
LOCAL_ARCHS = $(sort $(shell nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | grep -x '[0-9.]*' | tr -d .))
FOR_THIS_MACHINE = $(if $(LOCAL_ARCHS),CUDA_ARCHS='$(LOCAL_ARCHS)',CUDA=0 WHY_NO_CUDA='this machine has no GPU with a driver')
