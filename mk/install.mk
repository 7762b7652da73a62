# `make install` honours DESTDIR and PREFIX. `make deb` builds Debian packages in build/deb.
PREFIX ?= /usr/local
# Whatever the prefix, the agent looks for its settings here.
SETTINGS := /etc/manifest-agent
UNITDIR ?= $(PREFIX)/lib/systemd/system
PRIVATE := $(PREFIX)/lib/manifest-agent
SHARED := $(PREFIX)/share/manifest-agent

.PHONY: install installable uninstall deb
installable: all $(DOCUMENTS) $(MAN_PAGES)

install:
	@scripts/install-packages build install
	@$(MAKE) -j$$(nproc) installable
	install -D -t $(DESTDIR)$(PRIVATE) $(PROGRAMS)
	install -d $(DESTDIR)$(PREFIX)/bin $(DESTDIR)$(UNITDIR)
	ln -sfn ../lib/manifest-agent/agent $(DESTDIR)$(PREFIX)/bin/agent
	rm -rf $(DESTDIR)$(SHARED)/manifests $(DESTDIR)$(SHARED)/ruby
	install -D -m 644 -t $(DESTDIR)$(SHARED) $(GENERATED)/classes.schema.json
	install -t $(DESTDIR)$(SHARED) packaging/puppet-manifest-apply.sh
	cp -RL $(BUILD)/manifests $(BUILD)/ruby $(DESTDIR)$(SHARED)
	chmod -R u=rwX,go=rX $(DESTDIR)$(SHARED)
	ln -sfn -t $(DESTDIR)$(PRIVATE) ../../share/manifest-agent/manifests ../../share/manifest-agent/ruby
	$(if $(DESTDIR),,$(PRECOMPILE) $(SHARED)/ruby/precompile.rb $(PRIVATE)/ruby.compiled || true)
	sed 's|@PREFIX@|$(PREFIX)|' packaging/manifest-agent.service | \
		install -m 644 /dev/stdin $(DESTDIR)$(UNITDIR)/manifest-agent.service
	install -m 644 -t $(DESTDIR)$(UNITDIR) packaging/manifest-agent.socket
	install -D -m 644 packaging/sysusers.conf $(DESTDIR)$(PREFIX)/lib/sysusers.d/manifest-agent.conf
	install -D -m 644 $(GENERATED)/agent.bash $(DESTDIR)$(PREFIX)/share/bash-completion/completions/agent
	install -D -m 644 $(GENERATED)/agent.zsh \
		$(DESTDIR)$(PREFIX)/share/zsh/$(if $(filter /usr,$(PREFIX)),vendor-completions,site-functions)/_agent
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/share/man/man5 $(filter %.5,$(MAN_PAGES))
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/share/man/man8 $(filter %.8,$(MAN_PAGES))
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/share/doc/manifest-agent docs/*.md
	cp -R examples $(DESTDIR)$(PREFIX)/share/doc/manifest-agent
	chmod -R u=rwX,go=rX $(DESTDIR)$(PREFIX)/share/doc/manifest-agent
	test -e $(DESTDIR)$(SETTINGS)/agent.conf || install -D -m 644 -t $(DESTDIR)$(SETTINGS) packaging/agent.conf

# Settings, state and logs stay.
uninstall:
	rm -rf $(addprefix $(DESTDIR),$(PRIVATE) $(SHARED) $(UNITDIR)/manifest-agent.service $(UNITDIR)/manifest-agent.socket)
	cd $(DESTDIR)$(PREFIX) && rm -rf bin/agent lib/sysusers.d/manifest-agent.conf share/doc/manifest-agent \
		share/bash-completion/completions/agent share/zsh/*/_agent $(addprefix share/man/man?/,$(notdir $(MAN_PAGES)))

# Debian's tools want debian/ at the top, so they get a copy of the tree, with what is built already.
DEB_DIR ?= build/deb
deb:
	@scripts/install-packages build install package
	@$(MAKE) -j$$(nproc) installable
	rm -rf $(DEB_DIR)/source
	mkdir -p $(DEB_DIR)/source
	cp -a --parents Makefile README.md agent docs examples manifests mk packaging scripts build/obj $(DEB_DIR)/source
	cp -a packaging/debian $(DEB_DIR)/source
	cd $(DEB_DIR)/source && MAKEFLAGS= dpkg-buildpackage --build=binary --no-sign --no-pre-clean
	rm -rf $(DEB_DIR)/source
