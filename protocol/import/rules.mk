# The importer is a program of its own, so that the daemon never loads Assimp.
IMPORTER := $(BUILD)/facetd-import

all: $(IMPORTER)

$(call objects,protocol/import/child/confine.c): DEFINES += $(if $(SANITIZE),-DWITH_SANITIZER)

$(IMPORTER): $(call objects,$(wildcard protocol/import/child/*.c)) $(LIBRARY)
	$(call step,LINK)
	$(QUIET)$(LINK) $^ $(shell pkg-config --libs assimp libseccomp) $(LIBRARIES) -o $@

# Its test confines a process of its own.
$(BUILD)/unit/test_import: $(call objects,protocol/import/child/confine.c) | $(IMPORTER)
$(BUILD)/unit/test_import: PEER_LIBRARIES = $(shell pkg-config --libs libseccomp)
