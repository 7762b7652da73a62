/* Follows a key through an outline, as far as the file has it. */
#pragma once

#include "yaml/edit/outline.h"
#include "yaml/yaml.h"

typedef struct Route {
    /* `depth` segments were found. parts[0] is the root, and entries[i] leads from parts[i] to parts[i + 1].
     */
    size_t depth;
    const Part *parts[YAML_DEPTH_MAX + 1];
    const Entry *entries[YAML_DEPTH_MAX];
    bool is_whole;
    const Part *detour; /* The first alias or `<<` that it went through; or NULL. */
    const Part *merge;  /* The `<<` that would supply the last segment, were it not written out; or NULL. */
} Route;

int route_find(const Outline *outline, const DataKey *key, Route *ret_route);
/* Fails, with the cause, if a change at its end would do more or less than it seems to. */
int route_check_change(const Outline *outline, const DataKey *key, const Route *route, bool removes);
