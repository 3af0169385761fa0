# `make install`, `make uninstall` and `make deb`. The package is an install into a folder.
PREFIX ?= /usr/local
SYSCONFDIR ?= /etc
DEB_MAINTAINER ?= facetd developers <root@localhost>
DOCDIR = $(PREFIX)/share/doc/facetd
UNITS := facetd.service facetd-gpu.service
DEB_ARCHITECTURE := $(shell dpkg --print-architecture 2>/dev/null)
DEB := $(BUILD)/facetd_$(VERSION)_$(DEB_ARCHITECTURE).deb
DEB_ROOT := $(BUILD)/package/debian/facetd
STEP_DEB := $(if $(STEP_IMPORTER),$(BUILD)/facetd-step_$(VERSION)_$(DEB_ARCHITECTURE).deb)
STEP_DEB_ROOT := $(BUILD)/step-package/debian/facetd-step
ROOTED = $(DESTDIR)$(PREFIX)

FILL_IN = sed -e 's|@BINDIR@|$(PREFIX)/bin|g; s|@SYSCONFDIR@|$(SYSCONFDIR)|g; s|@DOCDIR@|$(DOCDIR)|g; s|@VERSION@|$(VERSION)|g'
INSTALL_DATA := install -D -m 644

# The pages and what they refer to. They keep their places, so that the links between them hold.
MANUAL = $(wildcard docs/*.md docs/internals/*.md docs/examples/*.c docs/licenses/*.txt docs/images/model.py \
	$(addprefix docs/images/*.,png webp) $(addprefix config/*.,conf cfg yml) protocol/openapi.json)

# A config file that is already there is the administrator's.
install: all
	install -D $(INSTALL_FLAGS) $(BUILD)/facetd $(ROOTED)/bin/facetd
	install -D $(INSTALL_FLAGS) $(BUILD)/facetd-import $(ROOTED)/libexec/facetd/facetd-import
	install -D $(INSTALL_FLAGS) $(BUILD)/facetd-import-dicom $(ROOTED)/libexec/facetd/facetd-import-dicom
	$(if $(STEP_IMPORTER),install -D $(INSTALL_FLAGS) $(STEP_IMPORTER) $(ROOTED)/libexec/facetd/facetd-import-step)
	test -e $(DESTDIR)$(SYSCONFDIR)/facetd/facetd.conf || \
		$(INSTALL_DATA) config/facetd.conf $(DESTDIR)$(SYSCONFDIR)/facetd/facetd.conf
	@for unit in $(UNITS); do \
		$(FILL_IN) systemd/$$unit.in | $(INSTALL_DATA) /dev/stdin $(ROOTED)/lib/systemd/system/$$unit || exit; done
	@$(INSTALL_DATA) -t $(ROOTED)/lib/systemd/system systemd/facetd.socket
	@$(INSTALL_DATA) systemd/sysusers.conf $(ROOTED)/lib/sysusers.d/facetd.conf
	@awk -f systemd/settings-to-man.awk config/facetd.conf | \
		$(FILL_IN) -e '/@SETTINGS@/{r /dev/stdin' -e 'd}' systemd/facetd.8.in | gzip -9n | \
		$(INSTALL_DATA) /dev/stdin $(ROOTED)/share/man/man8/facetd.8.gz
	@$(INSTALL_DATA) -t $(DESTDIR)$(DOCDIR) README.md systemd/debian/copyright
	@for file in $(MANUAL); do $(INSTALL_DATA) $$file $(DESTDIR)$(DOCDIR)/$$file || exit; done
	@$(if $(DESTDIR),,echo "To run it as a service: systemd-sysusers && systemctl enable --now facetd")

uninstall:
	rm -rf $(ROOTED)/bin/facetd $(ROOTED)/libexec/facetd $(ROOTED)/lib/sysusers.d/facetd.conf \
		$(addprefix $(ROOTED)/lib/systemd/system/,$(UNITS) facetd.socket) $(ROOTED)/share/man/man8/facetd.8.gz \
		$(DESTDIR)$(DOCDIR)

deb: setup
	@$(MAKE) $(IN_PARALLEL) $(DEB) $(STEP_DEB)
	@echo "Install it with: sudo apt install $(abspath $(DEB) $(STEP_DEB))"

# dpkg-shlibdeps wants to stand in a source package, though an empty one will do.
$(DEB): $(BUILD)/facetd $(BUILD)/facetd-import $(BUILD)/facetd-import-dicom $(shell find systemd config docs -type f -not -name '*.pyc')
	$(call step,DEB)
	@rm -rf $(BUILD)/package
	@$(MAKE) -s install DESTDIR=$(DEB_ROOT) PREFIX=/usr SYSCONFDIR=/etc INSTALL_FLAGS=-s STEP_IMPORTER= >/dev/null
	@$(INSTALL_DATA) -t $(DEB_ROOT)/DEBIAN systemd/debian/conffiles
	@install -t $(DEB_ROOT)/DEBIAN $(addprefix systemd/debian/,postinst prerm postrm)
	@depends=$$(cd $(BUILD)/package && touch debian/control && \
		dpkg-shlibdeps -O debian/facetd/usr/bin/facetd debian/facetd/usr/libexec/facetd/facetd-import*) && \
		$(FILL_IN) -e "s#@DEPENDS@#$${depends#*=}#; s#@SIZE@#$$(du -sk $(DEB_ROOT) | cut -f1)#" \
		-e 's#@ARCHITECTURE@#$(DEB_ARCHITECTURE)#; s#@MAINTAINER@#$(DEB_MAINTAINER)#' \
		systemd/debian/control.in >$(DEB_ROOT)/DEBIAN/control
	@dpkg-deb --root-owner-group -z1 --build $(DEB_ROOT) $@ >/dev/null

$(BUILD)/facetd-step_%.deb: $(BUILD)/facetd-import-step systemd/debian/control-step.in
	$(call step,DEB)
	@rm -rf $(BUILD)/step-package && mkdir -p $(STEP_DEB_ROOT)/DEBIAN
	@install -D -s $< $(STEP_DEB_ROOT)/usr/libexec/facetd/facetd-import-step
	@depends=$$(cd $(BUILD)/step-package && touch debian/control && \
		dpkg-shlibdeps -O debian/facetd-step/usr/libexec/facetd/facetd-import-step) && \
		$(FILL_IN) -e "s#@DEPENDS@#$${depends#*=}#; s#@SIZE@#$$(du -sk $(STEP_DEB_ROOT) | cut -f1)#" \
		-e 's#@ARCHITECTURE@#$(DEB_ARCHITECTURE)#; s#@MAINTAINER@#$(DEB_MAINTAINER)#' \
		systemd/debian/control-step.in >$(STEP_DEB_ROOT)/DEBIAN/control
	@dpkg-deb --root-owner-group -z1 --build $(STEP_DEB_ROOT) $@ >/dev/null

api-test: $(DEB) $(STEP_DEB)

.PHONY: install uninstall deb
