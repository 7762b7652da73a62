/* What the readers of hiera.yaml's versions share. `model` is what each level starts from. */
#pragma once

#include "hiera/hierarchy.h"

int hierarchy_check_keys(Run *run, const YamlNode *map, const char *const *known, const char *owner);
int hierarchy_read_text(Run *run, const YamlNode *node, const char *subject, Str *ret_text);
/* A list of strings, or one string. */
int hierarchy_read_texts(Run *run, const YamlNode *node, const char *subject, StrList *texts);

typedef int LevelReader(Run *run, const YamlNode *entry, const YamlNode *defaults, Level *level);
/* Reads each entry's name, and the rest with `read`. */
int hierarchy_read_levels(Run *run, const YamlNode *list, LevelReader *read, const YamlNode *defaults,
                          Level model, LevelList *levels);

/* Its `:backends:` and `:hierarchy:`, or their defaults. */
int hierarchy_version_3_lists(Run *run, const YamlNode *config, StrList *ret_backends, StrList *ret_patterns);
/* That of a backend's files, with the dot. */
int hierarchy_version_3_extension(Run *run, const YamlNode *config, Str backend, Str *ret_extension);
int hierarchy_read_version_3(Run *run, const YamlNode *config, Level model, const char *codedir,
                             Hierarchy *hierarchy);
int hierarchy_read_version_4(Run *run, const YamlNode *config, Level model, Hierarchy *hierarchy);
