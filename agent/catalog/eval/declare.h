/* Resource expressions, defaults and overrides: how resources get into the catalog and gain attributes. */
#pragma once

#include "catalog/eval/scope.h"

/* A catalog that needs more comes from a runaway manifest. */
#define RESOURCES_MAX 250000

/* What the resources of one body of a resource expression share. */
typedef struct ResourceTerms {
    const DeclaredType *type;
    SettingList settings;
    SourcePos pos;
    uint32_t line; /* Of the resource expression; 0 for a class that is only included. */
    bool is_virtual;
    bool is_exported;      /* Then it is virtual too. */
    bool takes_any_scalar; /* As a title. */
    bool is_step;          /* Of a YAML class. */
    Str sandbox;
} ResourceTerms;

/* Attributes for a resource, from outside its declaration. */
typedef struct Override {
    Reference target;
    SettingList settings;
    const Blueprint *source;
    SourcePos pos;
} Override;

int declare_expression(Run *run, Scope *scope, const Node *node, Value *ret_value);
/* Defaults for a type, or an override of resources. */
int declare_amendment(Run *run, Scope *scope, const Node *node, Value *ret_value);

/* Declares one resource, or declares and evaluates a class, and gives the reference to it. */
int declare_resource(Run *run, Scope *scope, const ResourceTerms *terms, Value title, Value *ret_reference);
/* The last step of that: makes the resource, with the scope's defaults, and adds it to the catalog.
 * `scope` is NULL for those that exist before any code runs. */
int declare_add(Run *run, Compiler *compiler, Scope *scope, const ResourceTerms *terms, Value title,
                Resource **ret_resource);
/* "class", or a resource type's name. */
int declare_find_type(Run *run, Scope *scope, Str name, bool for_yaml, SourcePos pos,
                      const DeclaredType **ret_type);

int declare_settings(Run *run, Scope *scope, const OperationList *operations, SettingList *settings);
/* Appends one setting for each entry. */
int declare_settings_from_hash(Run *run, Scope *scope, Value hash, SourcePos pos, SettingList *settings);
int declare_merge(Run *run, Compiler *compiler, Resource *resource, const Override *override);

/* Fails, suggesting the nearest, unless the resource's type has the attribute. */
int declare_check_attribute(Run *run, const Resource *resource, Str name, SourcePos pos);
/* Adds a tag, or nested arrays of them. */
int declare_tags(Run *run, Resource *resource, Value tags, SourcePos pos);
void declare_inherit_tags(Run *run, StrList *tags, const StrList *from);
/* Gives it, once, the tags of what it was declared in. */
void declare_take_scope_tags(Run *run, Resource *resource);
/* What it was declared in, and so gets its tags from; or NULL. */
const Resource *declare_tag_source(const Resource *resource);
/* Whether it has the tag, or will get it from what it was declared in. */
bool declare_has_tag(const Resource *resource, Str tag);
/* Notes that the includer counts on this class or resource. */
void declare_note_include(Run *run, Resource *includer, Resource *included);
/* Finds a resource for `defined()` and its kin; NULL if absent. A body that asks usually declares the
 * resource unless another has, so it counts on that one. */
const Resource *declare_consult(Run *run, Compiler *compiler, const Reference *reference);
