/* The state of one compile, which every part of the evaluator shares, and how it reports faults. */
#pragma once

#include "base/buf.h"
#include "catalog/compile.h"
#include "lang/datatype.h"

typedef struct Scope Scope;

/* A class, defined type or node that has been loaded. */
typedef struct Blueprint {
    const Definition *definition;
    Str name;   /* In lower case. Empty for the main class. */
    Str module; /* Empty outside a module. */
    Map parameters;
    Resource *resource; /* Of a class or node, once it is declared. */
    Scope *scope;       /* Of a class or node, once its evaluation has begun. */
    struct Blueprint *parent;
    bool may_override; /* Puppet lets it override anything, from when one of its collectors first does. */
} Blueprint;

/* What a resource expression can name: one of `schema` and `define` is set, or neither for `class`. */
typedef struct DeclaredType {
    Str name; /* Capitalised. */
    ResourceKind kind;
    const TypeSchema *schema;
    Blueprint *define;
} DeclaredType;

/* An evaluated `name => value`. */
typedef struct Setting {
    Str name;
    Value value;
    SourcePos pos;
    const Blueprint *source; /* Whose body wrote it. */
    bool appends;
} Setting;
typedef VEC(Setting) SettingList;

/* What the compiler remembers of a resource. */
typedef struct Declaration {
    const DeclaredType *type;
    Blueprint *blueprint; /* Of a class, node or defined resource. */
    Value title;          /* A string, unless create_resources() was given a number or a boolean. */
    Scope *scope;         /* Where it was declared. */
    Resource *cause;      /* Whose body was being evaluated then. A function's scope is the top one. */
    Map setters;          /* From an attribute to its Setting's source, where that is not its scope's. */
    Map included;         /* The labels of Resource.includes. */
    ResourceList contents;
    Array *required;    /* What require() last made its `require`, and may add to. */
    ResourceList steps; /* Of a YAML class. */
    Map registered;     /* The Registrations of those steps, by name. */
    uint32_t line;      /* Of the resource expression; 0 if there was none. */
    bool is_virtual, is_exported, is_step, evaluated, has_scope_tags;
    bool is_removed; /* By a module's Ruby. It is virtual then, and nothing realizes it. */
} Declaration;

typedef enum JumpKind { JUMP_BREAK, JUMP_NEXT, JUMP_RETURN } JumpKind;

/* break(), next() and return() rise as errors, which they are if nothing catches them. */
typedef struct Jump {
    JumpKind kind;
    Value value;
    const char *message; /* Of that error. Its address tells it from any other. */
} Jump;

typedef struct EppOutput {
    Buf text;
    bool sensitive;
} EppOutput;

typedef struct Compiler {
    Site *site;
    const CompileInput *input;
    struct Loader *loader;
    TypeResolver resolver;
    Map functions;    /* Those found so far, by name. */
    Map yaml_texts;   /* The parts of the scalars that have been parsed. */
    Map marked_lists; /* Lists of references as parameters have them, by the address of their items. */

    Catalog catalog;          /* With the virtual resources still in it. */
    Map by_type;              /* ResourceLists, for collectors. */
    ResourceList unevaluated; /* Defined resources. */
    Map class_tags;           /* Those that classes and nodes had when they were declared. */
    VEC(struct Collector *) collectors;
    Hash collected_titles; /* See catalog/eval/haul.h. */
    VEC(struct Arrow *) arrows;
    VEC(struct Override *) overrides; /* Of resources that were not declared yet. */

    bool has_registered;    /* A step has. Until then no value is late. */
    struct LateState *late; /* See catalog/eval/late.h. Or NULL. */
    /* What registry_in_sight last gave, until a name is registered or a class included. */
    struct {
        const Resource *owner; /* Or NULL. */
        Map names;
    } sight;

    Scope *top;
    Resource *current; /* Whose body is being evaluated. */
    struct Memo *memo; /* Of the innermost `reduce` that is under way; or NULL. */
    EppOutput *output;
    size_t call_depth, call_count;
    SourcePos ruby_caller; /* The place of the latest call of Ruby code. */
    Jump jump;
    bool is_interruptible; /* Until the compile ends: what a step evaluates later is part of that step. */

    Map warned;
    const char *traced;    /* The message of the last error that got its chain of includes. */
    const char *aftermath; /* The message of the last error that only follows from a recorded one. */
    Map lost_titles;       /* What failed statements would have declared, in lower case. */
} Compiler;

/* Fails if a signal has asked the run to stop, and the compile is to heed that. */
int compiler_check_interrupt(Run *run, const Compiler *compiler);

/* Fails with the jump as the error. */
int compiler_jump(Run *run, Compiler *compiler, JumpKind kind, Value value, SourcePos pos);
/* If the current error is such a jump, clears it and gives its value. */
bool compiler_catch(Run *run, Compiler *compiler, JumpKind kind, Value *ret_value);

/* Adds to the current error how the resource came to be declared, unless it says so already. Gives -1. */
int compiler_trace(Run *run, Compiler *compiler, const Resource *resource);
/* Adds to an error inside a function or template where that was called. Gives -1. */
int compiler_note_call(Run *run, SourcePos pos, Str callee);
/* Under `agent check`, records the current error and gives 0. Otherwise gives -1. */
int compiler_recover(Run *run, Compiler *compiler, const Resource *resource);
/* Fails with an error that compiler_recover leaves out, since its cause has been recorded. */
int compiler_fail_again(Run *run, Compiler *compiler, SourcePos pos, Str name);
/* Notes that a resource or class of this title may be missing only because of an error. */
void compiler_lose(Run *run, Compiler *compiler, Str title);
bool compiler_has_lost(Run *run, const Compiler *compiler, Str title);

/* The catalog's tags so far. */
StrList compiler_catalog_tags(Run *run, const Compiler *compiler);

/* Fails, as unsupported, if the setting `storeconfigs` asks for a database of exported resources. Without
 * one, to export a resource makes it virtual, and a collector of exported ones finds none. */
int compiler_check_unshared(Run *run, const Compiler *compiler, SourcePos pos, const char *subject);

/* Logs each warning once for each place. */
PRINTF(4, 5) void compiler_warn(Run *run, Compiler *compiler, SourcePos pos, const char *format, ...);
/* Takes the run's error as the setting `strict` says: it stays one, becomes such a warning, or is dropped. */
int compiler_be_strict(Run *run, Compiler *compiler);
