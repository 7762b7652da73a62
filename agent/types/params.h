/* A resource's attributes as C values. The getters trust the checks, and unwrap Sensitive values. */
#pragma once

#include "types/type.h"

/* Checks an attribute against its ParamSpec: kind, choices, and NUL in paths and commands. */
int params_validate_attribute(Run *run, const Resource *resource, const Attribute *attribute);
/* Checks that what is required is set, and that the title will do for a namevar that is not. */
int params_validate_presence(Run *run, const Resource *resource);

bool param_is_set(const Resource *resource, const char *name);
bool param_is_sensitive(const Resource *resource, const char *name);
/* Its place, or the resource's if it is not set. */
SourcePos param_pos(const Resource *resource, const char *name);
/* A scalar as text; of a list, its first item. An unset namevar is the title, and anything else empty. */
Str param_str(Run *run, const Resource *resource, const char *name);
/* The same as a C string, or `fallback` if unset. */
const char *param_text(Run *run, const Resource *resource, const char *name, const char *fallback);
bool param_is(Run *run, const Resource *resource, const char *name, const char *text);
bool param_boolean(const Resource *resource, const char *name, bool fallback);
int64_t param_integer(const Resource *resource, const char *name, int64_t fallback);
double param_number(Run *run, const Resource *resource, const char *name, double fallback);
/* Each scalar of a list, flattened, as text. */
StrList param_list(Run *run, const Resource *resource, const char *name);

/* Whether the run makes the changes that another resource calls for: neither its `noop`, tags nor its
 * schedule hold it back. */
bool resource_takes_effect(Run *run, const Host *host, const Resource *resource);
/* Adds the relation if the catalog has such a resource, and says whether it has. */
bool relate_to(Run *run, const Host *host, RelationList *relations, RelationKind kind, const char *type,
               Str title);
/* A value of the attribute, old or new, for a Change: hidden if the attribute is Sensitive. */
ChangeValue param_change_value(Run *run, const Resource *resource, const char *name, Str text);
/* Plans a change of the attribute from one such value to another. */
void step_plan_change(Run *run, Step *step, const char *property, Str from, Str to);
/* The same, if they differ. */
void step_plan_difference(Run *run, Step *step, const char *property, Str from, Str to);
/* Plan a change of `ensure` from "absent" to "present", and back. */
void step_plan_creation(Run *run, Step *step);
void step_plan_removal(Run *run, Step *step);
