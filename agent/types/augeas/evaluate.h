/* Runs commands and tests on a tree. Errors made here have no place. */
#pragma once

#include "types/augeas/script.h"
#include "types/augeas/tree.h"

int evaluate_command(Run *run, Tree *tree, const TreeCommand *command);
/* Whether Puppet goes on without a word when a command with this verb fails. */
bool evaluate_is_unchecked(TreeVerb verb);
/* 1 if the test holds, and 0 if not. */
int evaluate_test(Run *run, const Tree *tree, const TreeTest *test);
/* The nodes that are as the command asks, in a tree that was read from the finished texts. Call it for each
 * command in turn: it defines their variables again, and changes no node. */
TextList evaluate_held_nodes(Run *run, Tree *tree, const TreeCommand *command);
