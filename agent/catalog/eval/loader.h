/* Finds classes, types and functions by name, and reads the files that hold them, each once.
 * Names may be in any case and start with "::". Those that return int give 1, 0 or -1. */
#pragma once

#include "catalog/eval/compiler.h"

#define MANIFEST_SIZE_MAX (64 * MIB)

/* Fills in compiler->loader and compiler->resolver. */
void loader_open(Run *run, Compiler *compiler);

/* Reads a manifest or template, if it is trusted. */
int loader_read(Run *run, const char *path, const Source **ret_source);
/* Parses a manifest of the site and takes in its definitions: 0 or -1. */
int loader_add_manifest(Run *run, Compiler *compiler, const Source *source, const Node **ret_body);
/* 0 or -1. */
int loader_template(Run *run, Compiler *compiler, const char *path, const Template **ret_template);

/* The site's YAML classes come first, then manifests, then the shipped classes. */
int loader_find_class(Run *run, Compiler *compiler, Str name, Blueprint **ret_class);
/* The same, where a missing class is an error that suggests the nearest: 0 or -1. */
int loader_need_class(Run *run, Compiler *compiler, Str name, SourcePos pos, Blueprint **ret_class);
/* Loads nothing, and takes the name as it is. NULL if absent. */
Blueprint *loader_loaded_class(const Compiler *compiler, Str name);

/* Whether a manifest that has been read defines such a class or defined type. */
bool loader_has_written(const Compiler *compiler, Str name);

/* A built-in type, a module's, or a defined type. Some built-in ones exist only for YAML steps. */
int loader_find_type(Run *run, Compiler *compiler, Str name, bool for_yaml, const DeclaredType **ret_type);
int loader_need_type(Run *run, Compiler *compiler, Str name, bool for_yaml, SourcePos pos,
                     const DeclaredType **ret_type);
/* Fails with "unknown type", suggesting the nearest. */
int loader_refuse_type(Run *run, Compiler *compiler, Str name, SourcePos pos);

/* A function written in Puppet. */
int loader_find_function(Run *run, Compiler *compiler, Str name, const Definition **ret_function);

/* The node definition for this host. 0 if there are none at all; an error if none matches. *ret_groups is set
 * where a regular expression matched. */
int loader_find_node(Run *run, Compiler *compiler, Blueprint **ret_node, const Array **ret_groups);

/* In lower case, without a leading "::". */
Str loader_plain_name(Run *run, Str name);

extern const DeclaredType class_type, node_type, stage_type;
