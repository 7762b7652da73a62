/* `%{...}` in data, in hiera.yaml's paths and in YAML steps. */
#pragma once

#include "yaml/yaml.h"

/* How many lookups and variables may lie within one another. */
#define INTERPOLATION_DEPTH_MAX 100
/* What one lookup may do, with all those that it causes: this many values, and this many bytes. */
#define INTERPOLATION_VALUES_MAX (2 * (size_t)YAML_EXPANDED_NODES_MAX)
#define INTERPOLATION_SIZE_MAX (2 * YAML_EXPANDED_SIZE_MAX)

/* The state of one lookup or step, with all that it causes. */
typedef struct Interpolation {
    Variables variables;
    Variables facts; /* For `facts.NAME`. Its `get` may be NULL. */
    /* For lookup(), hiera() and alias(): 1, 0 or -1. NULL where methods are not allowed. */
    int (*lookup)(Run *run, struct Interpolation *interpolation, Str key, Value *ret_value);
    void *context;
    const struct Resolving *resolving;
    size_t values, bytes;
    const Hash *overrides, *defaults; /* Or NULL. They come before and after variables and keys. */
} Interpolation;

/* A link in the chain of what is being resolved. It lives on the caller's stack. */
typedef struct Resolving {
    const struct Resolving *outer;
    Str name;
    bool is_variable;
} Resolving;

/* Adds a link; fails on a cycle. After success, call interpolation_leave. */
int interpolation_enter(Run *run, Interpolation *interpolation, Resolving *link);
void interpolation_leave(Interpolation *interpolation);

/* Puppet's rules: an undefined name is empty, and what is put in is interpolated in its turn. */
int interpolate_data(Run *run, Interpolation *interpolation, const YamlNode *node, Value *ret_value);
int interpolate_value(Run *run, Interpolation *interpolation, Value value, Value *ret_value);
/* For what hiera.yaml holds, where only variables may be named. */
int interpolate_setting(Run *run, Interpolation *interpolation, Value value, Value *ret_value);
int interpolate_path(Run *run, Interpolation *interpolation, Str text, Str *ret_text);
/* The rules of hiera_interpolate. */
int interpolate_step(Run *run, Interpolation *interpolation, Str text, Value *ret_value);
/* The value of a dotted variable name: 1, 0 or -1. */
int interpolation_variable(Run *run, Interpolation *interpolation, Str name, Value *ret_value);
