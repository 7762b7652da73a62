/* What a module's type and providers may ask of the agent. */
#pragma once

#include "ruby/request.h"
#include "types/text_edit.h"

/* The context of a request. */
typedef struct TypeCall {
    Step *step;                  /* Before the first change, one made for the request. */
    bool may_write;              /* Only `apply` and `refresh` may. */
    const struct IniView *known; /* What the request last read of an INI file, while that is current. */
} TypeCall;

/* As the helper needs it to make the resource's object. */
Value module_describe_resource(Run *run, Host *host, const Resource *resource);
/* Fails unless the request may read, or write, a file by that path. */
int module_check_access(Run *run, const TypeCall *call, Str path, bool writes);
/* Takes what an INI editor's `claim` gives. It replaces the step's earlier claim on a setting. */
int module_claim_setting(Run *run, TypeCall *call, Value setting);

extern const RubyService module_catalog_services[];
extern const RubyService module_file_services[];
extern const RubyService module_ini_services[];
