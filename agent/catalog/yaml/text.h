/* Text with `%{name}` and `%{= EXPRESSION}` in it. Private to this folder. */
#pragma once

#include "catalog/yaml/reader.h"

typedef enum TextPartKind { TEXT_LITERAL, TEXT_HIERA, TEXT_EXPRESSION } TextPartKind;

typedef struct TextPart {
    TextPartKind kind;
    Str written; /* With its `%{` and `}`. */
    SourcePos pos;
    const Node *expression;
} TextPart;
typedef VEC(TextPart) TextPartList;

/* Fails for an expression with a syntax error. A scalar is parsed once in a compile. */
int yaml_text_parts(Run *run, Compiler *compiler, const YamlNode *scalar, const TextPartList **ret_parts);
int yaml_text_evaluate_part(Run *run, Scope *scope, const TextPart *part, Value *ret_value);

/* For Node.embedded.open, of a value that is written as `node`. */
int yaml_text_open(Run *run, Scope *scope, const YamlNode *node, NodeList *nodes);

/* Parses the expressions of all scalars in and below the node. */
int yaml_text_check_syntax(Run *run, Compiler *compiler, const YamlNode *node);
/* Adds the variables that the scalars in and below the node name, in either way. The node may be NULL. */
int yaml_text_variables(Run *run, const YamlNode *node, StrList *names);
