# The importer is a program of its own, so that the daemon never loads Assimp.
IMPORTER := $(BUILD)/facetd-import

all: $(IMPORTER)

$(IMPORTER): $(call objects,$(wildcard protocol/import/child/*.c)) $(LIBRARY)
	$(call step,LINK)
	$(QUIET)$(LINK) $^ $(shell pkg-config --libs assimp libseccomp) $(LIBRARIES) -o $@
