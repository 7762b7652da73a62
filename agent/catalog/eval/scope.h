/* Variables and resource defaults. A variable is looked for in the lambdas being called, the body itself,
 * the classes that it inherits, the node, the top scope, and last among the facts. */
#pragma once

#include "catalog/eval/compiler.h"

typedef enum BindingState {
    BINDING_SET,
    BINDING_PENDING, /* A parameter that has no value yet. */
    BINDING_FAILED,  /* Its statement failed, and `agent check` went on. */
} BindingState;

typedef struct Binding {
    Str name;
    Value value;
    BindingState state;
    SourcePos pos;
} Binding;

/* The variables of one call of a lambda, function or template. */
typedef struct Frame {
    Binding *items;
    size_t count, capacity;
    HashIndex index;
    struct Frame *outer;
} Frame;

/* The part of a scope that lambdas and conditionals change, and put back when they end. */
typedef struct Locals {
    Frame *frame;
    const Array *groups; /* $0, $1 and so on; or NULL. */
} Locals;

struct Scope {
    Compiler *compiler;
    Blueprint *source;
    Resource *resource;
    Str label;     /* The resource's. */
    Scope *caller; /* Defaults come from there: the inherited class, or else where this was declared. */
    Scope *outer;  /* Variables come from there: the inherited class, the node or the top. */
    Map variables; /* Of Bindings. */
    Map defaults;  /* From a type's name to a SettingList. */
    Locals locals;
};

/* `caller` is NULL for the top scope. */
Scope *scope_new(Run *run, Compiler *compiler, Scope *caller, Resource *resource);
/* The node's scope or the top one, whichever is nearer. */
Scope *scope_global(Scope *scope);

/* `name` may be qualified. 1 with the value, 0 if there is no such variable, or -1. */
int scope_find(Run *run, Scope *scope, Str name, Value *ret_value);
/* Whether it is defined, even as undef: 1, 0 or -1. */
int scope_has(Run *run, Scope *scope, Str name);
/* As a manifest reads it: an unknown variable is an error under strict_variables and in a YAML class, and
 * otherwise a warning and undef. */
int scope_read(Run *run, Scope *scope, Str name, SourcePos pos, Value *ret_value);
/* Into the innermost frame, or else the scope. Fails if the name is reserved or taken. */
int scope_bind(Run *run, Scope *scope, Binding binding);
/* The unqualified names in sight, without the facts. */
StrList scope_names(Run *run, const Scope *scope);

/* NULL if absent. */
Binding *frame_find(const Frame *frame, Str name);
void frame_add(Run *run, Frame *frame, Binding binding);

/* Whether the name is `facts`, with or without "::". */
bool scope_names_facts(Str name);
/* `$facts` with only the given keys, so that no other fact is gathered. */
int scope_some_facts(Run *run, Scope *scope, const Array *keys, Value *ret_facts);

/* Fails if this scope already has a default for one of the attributes. */
int scope_add_defaults(Run *run, Scope *scope, Str type, const SettingList *settings);
/* Those that apply here; the nearest scope's win. */
SettingList scope_defaults(Run *run, const Scope *scope, Str type);
/* Whether this or any calling scope has that value as the attribute's default. */
bool scope_is_default(const Scope *scope, Str type, Str name, Value value);

/* NULL if absent. */
Setting *settings_find(const SettingList *settings, Str name);
/* Adds, or replaces in place. */
void settings_put(Run *run, SettingList *settings, Setting setting);
