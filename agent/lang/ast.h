/* The one syntax tree, of Puppet manifests, EPP templates and YAML classes. It lives in the run's arena, and
 * its strings may point into the source text. */
#pragma once

#include "lang/value.h"

/* Each comment names the member of Node that is in use. */
typedef enum NodeKind {
    NODE_LITERAL,       /* value: undef, default, a scalar or a regexp; from YAML, any value. */
    NODE_BARE_WORD,     /* name: `present`. It is a string. */
    NODE_TYPE_NAME,     /* name: `String`, `File`, `Stdlib::Port`; as written, less a leading `::`. */
    NODE_VARIABLE,      /* name: as written, less the `$`: "x", "::x", "a::x", "1". */
    NODE_INTERPOLATION, /* items: each printed as format_append does, and joined. */
    NODE_EMBEDDED,      /* embedded: a part of a YAML class, which its reader evaluates. */
    NODE_ARRAY,         /* items */
    NODE_HASH,          /* pairs */
    NODE_BLOCK,         /* items: statements. Its value is the last one's, or undef. It opens no scope. */
    NODE_NOT,           /* operand */
    NODE_NEGATE,        /* operand */
    NODE_SPLAT,         /* operand: `*$list`. */
    NODE_BINARY,        /* binary */
    NODE_ASSIGN,        /* binary: the left is a variable, or an array of variables and such arrays. */
    NODE_RELATIONSHIP,  /* binary: one of the four arrows, which group to the left. */
    NODE_ACCESS,        /* access: `target[keys]`. */
    NODE_CALL,          /* call */
    NODE_IF,            /* conditional. For `unless`, the parser swaps the branches. */
    NODE_CASE,          /* choice */
    NODE_SELECTOR,      /* choice: each option has one match. */
    NODE_RESOURCE,      /* resource */
    NODE_DEFAULTS,      /* amendment: `File { ... }`. The target is a NODE_TYPE_NAME or `Resource[...]`. */
    NODE_OVERRIDE,      /* amendment: `File['x'] { ... }`. */
    NODE_COLLECTOR,     /* collector */
    NODE_DEFINITION,    /* definition. Evaluating it gives undef: Manifest.definitions lists them all. */
    NODE_RENDER,        /* operand: EPP's text, or `<%= %>`. It is printed to the output, and gives undef. */
} NodeKind;

typedef enum Operator {
    OP_OR,
    OP_AND,
    OP_LESS,
    OP_LESS_EQUAL,
    OP_GREATER,
    OP_GREATER_EQUAL,
    OP_EQUAL,
    OP_NOT_EQUAL,
    OP_SHIFT_LEFT,
    OP_SHIFT_RIGHT,
    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_MODULO,
    OP_MATCH,
    OP_NOT_MATCH,
    OP_IN,
    OP_ASSIGN,
    OP_BEFORE,    /* -> */
    OP_NOTIFY,    /* ~> */
    OP_REQUIRE,   /* <- */
    OP_SUBSCRIBE, /* <~ */
} Operator;

typedef struct Node Node;
typedef struct Scope Scope;
typedef VEC(const Node *) NodeList;

typedef struct NodePair {
    const Node *key, *value;
} NodePair;
typedef VEC(NodePair) NodePairList;

typedef struct Parameter {
    SourcePos pos;
    Str name;                  /* Without the `$`. */
    const Node *type;          /* Or NULL. */
    const Node *default_value; /* Or NULL. */
    bool captures_rest;        /* `*$rest` */
    Str description;           /* YAML only. */
} Parameter;
typedef VEC(Parameter) ParameterList;

typedef struct Lambda {
    SourcePos pos;
    ParameterList parameters;
    const Node *return_type; /* Or NULL. */
    const Node *body;
} Lambda;

/* `name => value`, `name +> value`, or `* => hash`. */
typedef struct Operation {
    SourcePos pos;
    Str name; /* "*" where is_splat. */
    const Node *value;
    bool appends, is_splat;
} Operation;
typedef VEC(Operation) OperationList;

typedef struct ResourceBody {
    SourcePos pos;
    const Node *title;
    OperationList attributes;
} ResourceBody;

typedef enum ResourceForm { FORM_REGULAR, FORM_VIRTUAL, FORM_EXPORTED } ResourceForm;

typedef struct ResourceDeclaration {
    const Node *type; /* Usually a bare word; `class { ... }` has the bare word "class". */
    ResourceForm form;
    VEC(ResourceBody) bodies;
    bool from_yaml;
    Str description, sandbox; /* YAML only; may be empty. */
} ResourceDeclaration;

typedef struct ChoiceOption {
    SourcePos pos;
    NodeList matches; /* `default` is a literal among them. */
    const Node *body;
} ChoiceOption;

typedef enum DefinitionKind {
    DEFINITION_CLASS,
    DEFINITION_DEFINE,
    DEFINITION_NODE,
    DEFINITION_FUNCTION,
    DEFINITION_TYPE_ALIAS,
} DefinitionKind;

typedef struct Definition {
    DefinitionKind kind;
    SourcePos pos;
    Str name; /* In full, with the names of the classes around it, and no leading `::`. */
    ParameterList parameters;
    Str parent;              /* What a class inherits, as written; or empty. */
    const Node *return_type; /* A function's; or NULL. */
    NodeList hosts;          /* A node's: literal strings, regexps and `default`. */
    const Node *body;        /* Never NULL. An alias's type expression, or else a block. */
    bool from_yaml;
    Str description, sandbox; /* YAML only; may be empty. */
    TextList folders;         /* YAML only: where its steps' templates and sources are looked for. */
} Definition;

struct Node {
    NodeKind kind;
    bool parenthesized;
    SourcePos pos; /* Where it starts; for the three kinds that use `binary`, where the operator is. */
    union {
        Value value;
        Str name;
        NodeList items;
        NodePairList pairs;
        const Node *operand;
        struct {
            Operator op;
            const Node *left, *right;
        } binary;
        struct {
            const Node *target;
            NodeList keys;
        } access;
        /* `$x.f(1)` is f($x, 1), and `Integer($x)` is new(Integer, $x). */
        struct {
            Str name; /* No leading `::`. */
            NodeList arguments;
            const Lambda *lambda; /* Or NULL. */
        } call;
        struct {
            const Node *test, *then, *otherwise; /* Either branch may be NULL. */
        } conditional;
        struct {
            const Node *subject;
            VEC(ChoiceOption) options;
        } choice;
        const ResourceDeclaration *resource;
        struct {
            const Node *target;
            OperationList attributes;
        } amendment;
        /* The query is NULL, or OP_AND and OP_OR over OP_EQUAL and OP_NOT_EQUAL with a bare word on the left.
         */
        struct {
            const Node *type; /* A NODE_TYPE_NAME. */
            const Node *query;
            OperationList attributes;
            bool exported; /* `<<| |>>` */
        } collector;
        const Definition *definition;
        struct {
            int (*evaluate)(Run *run, Scope *scope, const Node *node, Value *ret_value);
            const void *data;
            /* Or NULL. Adds the nodes that its value is made of, for those who cannot evaluate it yet. */
            int (*open)(Run *run, Scope *scope, const Node *node, NodeList *parts);
        } embedded;
    };
};

typedef struct Manifest {
    const Node *body;                    /* A block. */
    VEC(const Definition *) definitions; /* Those inside classes too. */
} Manifest;

typedef struct Template {
    bool has_parameters; /* It starts with `<% | ... | %>`. */
    ParameterList parameters;
    const Node *body; /* A block. */
} Template;

/* A node with every other member zeroed. */
Node *node_new(Run *run, NodeKind kind, SourcePos pos);
Node *node_literal(Run *run, SourcePos pos, Value value);
/* For the kinds that use `name`. */
Node *node_named(Run *run, NodeKind kind, SourcePos pos, Str name);
/* For the kinds that use `operand`. */
Node *node_unary(Run *run, NodeKind kind, SourcePos pos, const Node *operand);
/* A NODE_BINARY, NODE_ASSIGN or NODE_RELATIONSHIP, as the operator says. */
Node *node_binary(Run *run, SourcePos pos, Operator op, const Node *left, const Node *right);
/* A call with one argument, or with none if that is NULL. */
Node *node_call(Run *run, SourcePos pos, Str name, const Node *argument, const Lambda *lambda);

/* "+", "=~", "->". */
const char *operator_text(Operator op);
