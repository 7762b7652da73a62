/* What the compiler knows of a resource type. The references and the editor schema come from these tables. */
#pragma once

#include "lang/value.h"

/* What an attribute holds. It also types a YAML step's scalars from their source text. */
typedef enum ParamKind {
    PARAM_ANY,
    PARAM_STRING,  /* Numbers and booleans are taken as their text. */
    PARAM_PATH,    /* An absolute path. */
    PARAM_BOOLEAN, /* true and false, or as strings with yes and no. */
    PARAM_INTEGER, /* Or a string of decimal digits. */
    PARAM_NUMBER,  /* An integer or a float, or a string of one. */
    PARAM_ENUM,    /* One of `choices`. */
    PARAM_MODE,    /* Octal digits or symbolic, as a string. Never an integer. */
    PARAM_COMMAND, /* Text that a shell reads, never interpolated in YAML; or an argument vector. */
    PARAM_REFERENCE,
} ParamKind;

typedef enum ParamFlags {
    PARAM_NAMEVAR = 1 << 0, /* Defaults to the title, and is unique among the type's resources. */
    PARAM_LIST = 1 << 1,    /* One value of its kind, or an array of them. */
    PARAM_REQUIRED = 1 << 2,
    PARAM_YAML_ONLY = 1 << 3, /* Ours, and not Puppet's: a .pp manifest cannot set it. */
    PARAM_REFUSED = 1 << 4,   /* Puppet's, and not ours: it compiles, and is refused before any change. */
    PARAM_QUALIFIES = 1 << 5, /* Resources of one name are different things if this differs. */
    PARAM_VARIABLES = 1 << 6, /* A list of `NAME=value`, which YAML may give as a map. */
    PARAM_EARLY = 1 << 7,     /* Other steps go by it, so it must be known before the first. */
    PARAM_IGNORED = 1 << 8,   /* Puppet accepts it on Linux and does nothing with it, and so do we. */
    PARAM_DATA = 1 << 12,     /* Data of any type, which keeps it. In YAML, null is a value too. */
    PARAM_SOURCE = 1 << 15,   /* Files to copy, which a YAML step may name by relative paths. */
} ParamFlags;

typedef struct ParamSpec {
    const char *name;
    ParamKind kind;
    unsigned flags;
    const char *choices; /* "true|false|on_failure" */
    const char *help;
} ParamSpec;

/* Puppet does not look at the value of such an attribute, unless it has choices. */
#define IGNORED_PARAM(text)                                                                                  \
    {                                                                                                        \
        .name = (text), .kind = PARAM_ANY, .flags = PARAM_IGNORED, .help = IGNORED_HELP                      \
    }
#define IGNORED_CHOICE(text, values)                                                                         \
    {                                                                                                        \
        .name = (text), .kind = PARAM_ENUM, .flags = PARAM_IGNORED, .choices = (values),                     \
        .help = IGNORED_HELP                                                                                 \
    }
#define IGNORED_HELP "Accepted and without effect, as in Puppet on Linux."

typedef struct TypeSchema {
    const char *name; /* Lower case. */
    const char *help;
    const ParamSpec *params; /* Without the metaparameters. */
    size_t n_params;
    bool names_may_repeat; /* Only titles are unique, as for exec. */
    bool yaml_only;        /* Only a YAML step means it: in a manifest the name is a defined type. */
    bool yields;           /* Puppet lacks it, so a site's own type of this name is meant instead. */
    bool takes_any;        /* No attribute is unknown to it. */
    /* The form in which titles and names are compared, such as a path without its last slash. Or NULL. */
    Str (*canonical_name)(Run *run, Str name);
    /* Sets the attributes that a title stands for. If NULL, the title is the first namevar. */
    int (*parse_title)(Run *run, const struct TypeSchema *schema, Str title, Hash *ret_attributes);
} TypeSchema;

/* The attributes that every type has: before, require, tag, noop and the rest. */
extern const TypeSchema metaparameters;

/* A parameter or metaparameter; NULL if the type has neither. As in Puppet, `name` stands for the namevar. */
const ParamSpec *schema_param(const TypeSchema *schema, Str name);
/* The first namevar; NULL if there is none. */
const ParamSpec *schema_namevar(const TypeSchema *schema);
/* Fails with "unknown attribute", suggesting the nearest. */
int schema_refuse_param(Run *run, const TypeSchema *schema, Str name, SourcePos pos);
