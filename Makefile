# `make` builds build/agent and installs nothing. `make SANITIZE=1` builds the same under build/sanitize,
# with ASan, UBSan and libFuzzer's coverage. Each file in mk/ adds one group of targets.
VERSION := 0.2.0
MAKEFLAGS += --no-builtin-rules --no-print-directory
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:

# A folder includes headers only from itself and those before it. `make lint` checks that.
LAYERS := base sys config site lang yaml hiera facts ruby catalog request ipc state types apply starlingx wire daemon \
	cli listener messenger reference
PROGRAM_LAYERS := cli listener messenger reference

# WERROR=1 is for CI: a newer compiler's warning must not stop a user's build.
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla \
	-Wno-missing-field-initializers $(if $(WERROR),-Werror)
LANGUAGE := -std=gnu17 -D_GNU_SOURCE -DAGENT_VERSION='"$(VERSION)"' -Iagent

# The builds that `make test` tests.
FLAVOURS ?= release sanitize

ifdef SANITIZE
BUILD := build/sanitize
override CC := clang
FLAVOUR := -O1 -gline-tables-only -fno-omit-frame-pointer -fsanitize=address,undefined,fuzzer-no-link \
	-fno-sanitize-recover=all
else
BUILD := build
CFLAGS ?= -O2 -g1
# A C library that knows only level 2 takes 3 as that.
FLAVOUR := -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3 -fstack-protector-strong -fstack-clash-protection \
	$(if $(filter x86_64-%,$(shell $(CC) -dumpmachine 2>/dev/null)),-fcf-protection)
endif

# Assertions stay in every build: for a program that runs as root, to stop is safer than to go on.
COMPILE = $(LAUNCHER) $(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(FLAVOUR) $(CFLAGS) -UNDEBUG -fPIE -fno-plt -MMD -MP
LINK = $(CC) $(FLAVOUR) $(CFLAGS) -pie -Wl,-z,relro,-z,now,-z,noexecstack,--as-needed $(LDFLAGS)
LIBS := -lsqlite3 -lyaml -lconfig -ljansson -lpcre2-8 -lseccomp -lsodium -lmd -lm -ldl -lpthread
PKG_CONFIG ?= pkg-config
# libaugeas is loaded at first use, and not linked. Its header includes libxml2's.
LANGUAGE += $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --silence-errors --cflags augeas 2>/dev/null))
# The library was renamed in its version 6.
MSGPACK = $(shell $(PKG_CONFIG) --silence-errors --libs msgpack-c || $(PKG_CONFIG) --libs msgpack)

ifdef DEBIAN
include mk/debian.mk
else
include $(addprefix mk/,build.mk reference.mk install.mk test.mk conformance.mk bench.mk arm64.mk)
endif
