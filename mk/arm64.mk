# `make arm64` cross-compiles and links the programs, in build/arm64, against this release's libraries. It needs root.
# The tree is named after its libraries, so one that was made for another list is not used.
SYSROOT := $(abspath $(or $(DEBIAN_TREES),build/trees))/arm64-$(firstword $(shell grep '^lib' scripts/packages/build.txt | cksum))

.PHONY: arm64
arm64: | $(SYSROOT)
	@scripts/install-packages build arm64
	@PKG_CONFIG_SYSROOT_DIR=$(SYSROOT) PKG_CONFIG_LIBDIR=$(SYSROOT)/usr/lib/aarch64-linux-gnu/pkgconfig \
		$(MAKE) -j$$(nproc) all BUILD=build/arm64 CC="aarch64-linux-gnu-gcc --sysroot=$(SYSROOT)"

# An absolute link would lead out of the tree.
$(SYSROOT):
	@scripts/debian-tree $$(. /etc/os-release && echo $$VERSION_CODENAME) $@ --variant=extract --architectures=arm64 \
		--include="$$(grep '^lib' scripts/packages/build.txt | xargs)"
	@find $@/usr/lib -lname '/*' -exec sh -c 'ln -sfnr "$$0$$(readlink "$$1")" "$$1"' $@ {} \;
