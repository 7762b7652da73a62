/* The parts of the reader of YAML classes. Private to this folder. */
#pragma once

#include "catalog/eval/scope.h"
#include "yaml/yaml.h"

/* One class or type, as it was written. */
typedef struct ClassText {
    DefinitionKind kind;
    Str name;
    const YamlPair *pair;
    const YamlPair *rival;    /* A second definition that has as good a claim to the name; or NULL. */
    const struct Level *glob; /* As in HieraFile. */
    TextList folders;         /* Where its templates and sources are looked for, in order. */
    ErrorList *errors;        /* As in CompileInput. */
} ClassText;

int yaml_definition_read(Run *run, const ClassText *class, const Node **ret_class);

/* A statement that declares the step's resources. Its type is looked for when the class is evaluated. */
const Node *yaml_step_node(Run *run, const ClassText *class, const YamlNode *step);

/* Passes on a result, but with a list records a failure there and gives 0. */
int yaml_recover(Run *run, ErrorList *errors, int result);
/* Fails unless the node is a map in which no key occurs twice. */
int yaml_expect_map(Run *run, const YamlNode *node, const char *subject);

/* Expressions for values. Their scalars are typed from their text, and interpolated when evaluated. */

const Node *yaml_title_node(Run *run, const YamlNode *title);
/* For an attribute of a built-in type or a module's. */
const Node *yaml_attribute_node(Run *run, const ParamSpec *spec, const YamlNode *value);
/* For a parameter of a class or defined type. `type` is its type expression, or NULL. */
const Node *yaml_parameter_node(Run *run, Str name, const Node *type, const YamlNode *value);
/* The rendered EPP template that `name` names. One that is named outright must exist now. */
int yaml_template_node(Run *run, Site *site, const ClassText *class, const YamlNode *name,
                       const Node **ret_node);

/* A node that the evaluator hands back to `evaluate`, with `data`. */
typedef int (*Evaluate)(Run *run, Scope *scope, const Node *node, Value *ret_value);
const Node *yaml_embed(Run *run, SourcePos pos, Evaluate evaluate_node, const void *data);
/* A scalar's text, interpolated in the scope. */
int yaml_interpolate(Run *run, Scope *scope, const YamlNode *scalar, Value *ret_value);
/* The Puppet expression that a scalar holds. */
int yaml_parse_expression(Run *run, const YamlNode *scalar, const char *subject, const Node **ret_node);

/* Takes text off *rest up to the next name that follows `opening`, which is "%{" or "$". False at the end. */
bool yaml_next_name(Str *rest, Str opening, Str *ret_name);
/* Warns where a step's command names a parameter, whose value will not be put there, or lacks its `|`. */
void yaml_doubt_command(Run *run, Scope *scope, const YamlPair *attribute, const YamlNode *attributes);
