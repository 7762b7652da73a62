# Documents made from the tables of commands and types, and man pages made from the manual.
GENERATED := $(BUILD)/generated
MAN_PAGES := $(addprefix $(GENERATED)/,agent.8 agent.conf.5 agent-classes.5 agent-puppet.8)
DOCUMENTS := $(addprefix $(GENERATED)/,cli.md resources.md classes.schema.json agent.bash agent.zsh substvars)

$(BUILD)/agent-reference: $(call objects,reference) $(filter-out %/main.o,$(AGENT_OBJECTS)) $(LIBRARY)
	@$(LINK) $^ $(LIBS) -o $@

$(DOCUMENTS): $(BUILD)/agent-reference
	@mkdir -p $(@D)
	@$< $(@F) >$@

$(GENERATED)/agent.8: docs/man/agent.8.md $(GENERATED)/cli.md
$(GENERATED)/agent.conf.5: docs/man/agent.conf.5.md docs/configuration.md
$(GENERATED)/agent-classes.5: docs/man/agent-classes.5.md docs/classes.md docs/register.md $(GENERATED)/resources.md
$(GENERATED)/agent-puppet.8: docs/man/agent-puppet.8.md docs/puppet-and-facter.md
$(MAN_PAGES): scripts/man-page Makefile
	@mkdir -p $(@D)
	@scripts/man-page $(VERSION) $(filter %.md,$^) >$@

# The manual keeps a copy of two, for readers of the repository. A test fails if they are stale.
.PHONY: reference
reference: $(DOCUMENTS)
	cp $(GENERATED)/cli.md $(GENERATED)/resources.md docs/
