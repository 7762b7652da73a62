/* Reads an augeas resource's `changes` and `onlyif`, with Puppet's rules for quoting. Paths stay text, which
 * only Augeas evaluates. Errors made here have no place. */
#pragma once

#include "base/run.h"

#define SCRIPT_COMMANDS_MAX 100000
#define SCRIPT_LINE_SIZE_MAX (1 * MIB)
/* Of brackets and parentheses. Augeas parses them by recursion, with no limit of its own. */
#define SCRIPT_PATH_DEPTH_MAX 100
/* It evaluates a chain of operators in the same way. */
#define SCRIPT_PATH_SIZE_MAX (8 * KIB)

typedef enum TreeVerb {
    VERB_SET,
    VERB_SETM,
    VERB_RM,
    VERB_CLEAR,
    VERB_CLEARM,
    VERB_TOUCH,
    VERB_INSERT,
    VERB_MV,
    VERB_RENAME,
    VERB_DEFVAR,
    VERB_DEFNODE,
} TreeVerb;

/* What a verb does not take is NULL. The context is already in front of relative paths. */
typedef struct TreeCommand {
    TreeVerb verb;
    const char *path;
    const char *destination; /* Of mv. */
    const char *below;       /* Of setm and clearm: a path from each node that `path` matches. */
    const char *name;        /* A label, or a variable. */
    const char *value;
    bool before; /* Of ins. */
    Str line;
    Str excess; /* What follows the last argument. Puppet ignores it. */
} TreeCommand;

typedef VEC(TreeCommand) TreeCommandList;

typedef enum TestSubject { SUBJECT_VALUE, SUBJECT_COUNT, SUBJECT_PATHS, SUBJECT_VALUES } TestSubject;

typedef enum Comparator {
    COMPARE_EQUAL,
    COMPARE_UNEQUAL,
    COMPARE_AT_MOST,
    COMPARE_AT_LEAST,
    COMPARE_LESS,
    COMPARE_GREATER,
    COMPARE_MATCHES,
    COMPARE_INCLUDES,
    COMPARE_LACKS,
} Comparator;

typedef struct TreeTest {
    TestSubject subject;
    const char *path;
    Comparator comparator;
    Str operand;   /* A string, or for a count its digits. */
    StrList items; /* Instead, where a list is compared as a whole. */
    Str line;
    Str excess;
} TreeTest;

/* Each line is one command. Blank ones are passed over. */
int script_read_changes(Run *run, Str context, const StrList *lines, TreeCommandList *ret_commands);
/* 0 if the line is blank. */
int script_read_test(Run *run, Str context, Str line, TreeTest *ret_test);
