/* What modules ship as Ruby: ERB templates, functions and facts. They run in one helper process, which starts
 * on first need and ends with the run. Every call here may be made from within a callback of another.
 *
 * An error names the module's file. One raised by a callback comes back unchanged, unless the Ruby code
 * rescues it. A part of Puppet's API that the helper lacks gives error_unsupported, and cannot be rescued. */
#pragma once

#include "lang/value.h"

typedef struct Facts Facts;
typedef struct ModulePath ModulePath;
typedef struct RubyHelper RubyHelper;
typedef struct TypeResolver TypeResolver;

/* Starts nothing and reads nothing. From now on `facts` has the modules' custom facts too.
 * `settings` are what Ruby finds in `Puppet[:name]`. */
RubyHelper *ruby_create(Run *run, ModulePath *modules, Facts *facts, const Hash *settings);
/* From now on Ruby can name type aliases. The resolver must last as long as the run. */
void ruby_use_types(RubyHelper *ruby, const TypeResolver *resolver);

/* The settings as a section of puppet.conf has them. */
typedef struct RubySections {
    int (*read)(Run *run, void *context, const char *section, const Hash **ret_settings);
    void *context;
} RubySections;

void ruby_use_sections(RubyHelper *ruby, RubySections sections);

/* Adds the facts in a folder's Ruby files. Call it before any fact is read. */
void ruby_add_fact_folder(Run *run, RubyHelper *ruby, const char *folder);

typedef enum RubyFormat { RUBY_YAML, RUBY_JSON, RUBY_PRETTY_JSON } RubyFormat;

/* A document as Ruby reads one that holds only plain data. An error shows none of the text. */
int ruby_read_data(Run *run, RubyHelper *ruby, RubyFormat format, Str text, Value *ret_value);
/* The value as a document, as Ruby writes one. */
int ruby_write_data(Run *run, RubyHelper *ruby, RubyFormat format, Value value, Str *ret_text);
#define ruby_to_yaml(run, ruby, value, ret_text)                                                             \
    ruby_write_data((run), (ruby), RUBY_YAML, (value), (ret_text))

/* The lambda of a call. */
typedef struct RubyBlock {
    size_t parameters_min, parameters_max; /* SIZE_MAX with a splat. */
    int (*call)(Run *run, void *context, const Array *arguments, Value *ret_value);
    void *context;
} RubyBlock;

/* What surrounds a scope. */
typedef struct RubyScopeInfo {
    Reference resource; /* The class, defined resource or node whose body this is; Class[main] at the top. */
    StrList tags;       /* Of that resource. */
    StrList classes;    /* Evaluated so far, in lower case. */
    StrList all_tags;   /* Of the catalog. */
    SourcePos pos;      /* Of that body's definition; none at the top. */
} RubyScopeInfo;

/* How Ruby code reaches the evaluator. `scope` is RubyScope's, or a parent of it. Type names come with each
 * segment capitalised. */
typedef struct RubyCallbacks {
    /* As Variables.get: 1, 0 or -1, with no warning. Facts are variables too. */
    int (*get_variable)(Run *run, void *scope, Str name, Value *ret_value);
    /* The unqualified names that the scope sees. Facts may be left out. */
    int (*list_variables)(Run *run, void *scope, StrList *ret_names);
    int (*set_variable)(Run *run, void *scope, Str name, Value value);
    /* Any function, found as a manifest's call would find it. `block` may be NULL. 0 if there is none. */
    int (*call_function)(Run *run, void *scope, Str name, const Array *arguments, const RubyBlock *block,
                         Value *ret_value);
    /* Whether a call would find it, or with `core_only` find it built in: 1, 0 or -1. */
    int (*has_function)(Run *run, void *scope, Str name, bool core_only);
    /* A resource declared so far, virtual or not, by title or alias: 1 with its own title and the attributes
     * that are set (a hash by name), or 0. */
    int (*find_resource)(Run *run, void *scope, Reference name, Str *ret_title, Value *ret_attributes);
    /* Appends a reference to each resource declared so far. */
    int (*list_resources)(Run *run, void *scope, Array *references);
    /* Takes a resource out of the catalog, as if it had not been declared. */
    int (*remove_resource)(Run *run, void *scope, Reference name);
    /* The resource defaults that apply to a type here, as a hash by name. */
    int (*get_defaults)(Run *run, void *scope, Str type, Value *ret_attributes);
    /* The scope of the class that this one inherits, or else where it was declared. NULL at the top. */
    void *(*parent_of)(void *scope);
    int (*describe)(Run *run, void *scope, RubyScopeInfo *ret_info);
} RubyCallbacks;

/* Where a template or function is called from. It need only last for the call. */
typedef struct RubyScope {
    const RubyCallbacks *callbacks;
    void *scope;
    void *top_scope; /* Functions of the modern API call others from there, as in Puppet. */
    SourcePos pos;   /* Of the call. */
} RubyScope;

/* Renders the ERB file at `path`, which the caller has found. The result need not be UTF-8. */
int ruby_render_file(Run *run, RubyHelper *ruby, const RubyScope *scope, const char *path, Str *ret_text);
int ruby_render_text(Run *run, RubyHelper *ruby, const RubyScope *scope, Str template, Str *ret_text);

/* The file of a module's Ruby function, in either API: 1, 0 with NULL, or -1. It starts no Ruby.
 * As in Puppet, a core function wins over a module's of the same name: look for that first. */
int ruby_function_find(Run *run, RubyHelper *ruby, Str name, const char **ret_path);
/* `block` may be NULL. */
int ruby_function_call(Run *run, RubyHelper *ruby, const RubyScope *scope, Str name, const Array *arguments,
                       const RubyBlock *block, Value *ret_value);
