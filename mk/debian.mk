# `make TARGET DEBIAN=11` makes the target in a tree of that release: see scripts/on-debian. It needs root.
# The folders of STX, MODULES, PUBLIC_MODULES and BROKER_TREE stay in sight, and so do those of KEEP="DIR...".
GOALS := $(or $(MAKECMDGOALS),all)
# The tree has no network while the targets are made, so their packages are installed before.
GROUPS := $(if $(filter test,$(GOALS)),$(filter sanitize,$(FLAVOURS))) \
	$(if $(SANITIZE)$(filter fuzz,$(GOALS)),sanitize) $(filter lint bench,$(GOALS))

.PHONY: $(GOALS) in-tree
$(GOALS): in-tree
	@:

in-tree:
	+@scripts/on-debian $(DEBIAN) $(addprefix --keep ,$(STX) $(MODULES) $(PUBLIC_MODULES) $(BROKER_TREE) $(KEEP)) \
		$(addprefix --install ,$(GROUPS)) make $(GOALS) DEBIAN= IN_TREE=1
