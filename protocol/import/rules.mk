# The importer is a program of its own, so that the daemon never loads the outside decoders.
IMPORTER := $(BUILD)/facetd-import

all: $(IMPORTER)

$(call objects,protocol/import/child/confine.c): DEFINES += $(if $(SANITIZE),-DWITH_SANITIZER)
EXR_INCLUDES = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags-only-I OpenEXR))
$(call objects,protocol/import/child/exr.cpp): COMMON += $(EXR_INCLUDES)
tidy/protocol/import/child/exr.cpp: TIDY_INCLUDES = $(EXR_INCLUDES)

# The sanitizer's check of C++ types probes memory through a pipe, which a confined process cannot open.
$(call objects,$(wildcard protocol/import/child/*.cpp protocol/import/child/*/*.cpp)): COMMON += -fno-sanitize=vptr

$(IMPORTER): $(call objects,$(wildcard protocol/import/child/*.c protocol/import/child/*.cpp \
		protocol/import/child/assimp/*.c)) $(LIBRARY)
	$(call step,LINK)
	$(QUIET)$(LINK) $^ $(shell pkg-config --libs assimp draco libwebp OpenEXR stb libtiff-4 libseccomp) -lmeshoptimizer -lbz2 $(LIBRARIES) -o $@

# GDCM fills its dictionaries as it loads, which only compressed DICOM should wait for.
DICOM_IMPORTER := $(BUILD)/facetd-import-dicom
GDCM_INCLUDES = $(addprefix -isystem ,$(wildcard /usr/include/gdcm-*))

all: $(DICOM_IMPORTER)

$(call objects,protocol/import/child/dicom/gdcm.cpp): COMMON += $(GDCM_INCLUDES)
tidy/protocol/import/child/dicom/gdcm.cpp: TIDY_INCLUDES = $(GDCM_INCLUDES)

$(DICOM_IMPORTER): $(call objects,$(addprefix protocol/import/child/,main.c confine.c dicom/gdcm.cpp)) $(LIBRARY)
	$(call step,LINK)
	$(QUIET)$(LINK) $^ -lgdcmMSFF -lgdcmDSED -lgdcmCommon $(shell pkg-config --libs libseccomp) $(LIBRARIES) -o $@

# STEP has an importer of its own, which is built where OpenCASCADE is installed: see `make step-setup`.
OCCT_INCLUDE ?= /usr/include/opencascade
STEP_IMPORTER := $(if $(wildcard $(OCCT_INCLUDE)/STEPCAFControl_Reader.hxx),$(BUILD)/facetd-import-step)
# OpenCASCADE 7.8 merged and renamed its STEP libraries.
OCCT_LIBRARIES = $(if $(wildcard $(OCCT_INCLUDE)/DE_PluginHolder.hxx),-lTKDESTEP,-lTKXDESTEP -lTKSTEP) -lTKXSBase \
	-lTKXCAF -lTKLCAF -lTKMesh -lTKTopAlgo -lTKBRep -lTKG3d -lTKG2d -lTKMath -lTKernel

all: $(STEP_IMPORTER)

step-setup:
	$(call install_packages,$(STEP_PACKAGES))

# It only passes OpenCASCADE's results on, and would take several times as long to compile with optimisation.
$(call objects,protocol/import/child/step/cascade.cpp): COMMON += -isystem $(OCCT_INCLUDE) -O0 -g0
tidy/protocol/import/child/step/cascade.cpp: TIDY_INCLUDES = -isystem $(OCCT_INCLUDE)
NOT_TIDIED += $(if $(STEP_IMPORTER),,protocol/import/child/step/cascade.cpp)

$(BUILD)/facetd-import-step: $(call objects,$(addprefix protocol/import/child/,main.c model.c confine.c step/step_read.c \
		step/cascade.cpp)) $(LIBRARY)
	$(call step,LINK)
	$(QUIET)$(LINK) $^ $(OCCT_LIBRARIES) $(shell pkg-config --libs libseccomp) $(LIBRARIES) -o $@

.PHONY: step-setup

# Its test confines a process of its own.
$(BUILD)/unit/test_import: $(call objects,protocol/import/child/confine.c) | $(IMPORTER)
$(BUILD)/unit/test_import: PEER_LIBRARIES = $(shell pkg-config --libs libseccomp)
