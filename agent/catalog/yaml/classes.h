/* YAML classes: those under `class_definitions` in the hieradata, and the shipped library; and the types
 * under `type_definitions`. Each is read into the syntax tree of a Puppet class or defined type, when it is
 * first asked for. */
#pragma once

#include "catalog/compile.h"

typedef struct Node Node;
typedef struct YamlClasses YamlClasses;

/* Reads nothing yet. With input->errors, each fault of
 * a class is recorded there, the class comes back without the faulty steps, and doubts are logged. */
YamlClasses *yaml_classes_open(Run *run, Site *site, const CompileInput *input);

/* A class of the site, from the highest level that defines it. These come before .pp classes.
 * `name` is in lower case, with no leading "::". 1 with its definition, 0 if there is none, or -1. */
int yaml_classes_find(Run *run, YamlClasses *classes, Str name, const Node **ret_class);
/* The same in the shipped library, whose names all start with "agent::". These come after .pp classes. */
int yaml_classes_find_shipped(Run *run, YamlClasses *classes, Str name, const Node **ret_class);

/* A type of the site, as yaml_classes_find gives a class. It takes even what may be data for one. */
int yaml_types_find(Run *run, YamlClasses *classes, Str name, const Node **ret_type);
/* 1 with its place if the site has such a type that cannot be data, 0 if not, or -1. */
int yaml_types_locate(Run *run, YamlClasses *classes, Str name, SourcePos *ret_pos);
/* Appends the names of all of those. */
int yaml_types_list(Run *run, YamlClasses *classes, StrList *names);

/* Appends the names of the shipped classes. It needs no site. */
int yaml_classes_list_shipped(Run *run, StrList *names);
/* Appends the names of the site's classes, then of the shipped ones. */
int yaml_classes_list(Run *run, YamlClasses *classes, StrList *names);
/* After that call: whether the site defines the class. */
bool yaml_classes_in_site(const YamlClasses *classes, Str name);
