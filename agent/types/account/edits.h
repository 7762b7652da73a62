/* What `user` and `group` share: their plan is a list of the shadow suite's commands. */
#pragma once

#include "types/command.h"

typedef struct AccountEdit {
    TextList argv;
    Str input; /* Secret. */
} AccountEdit;

typedef VEC(AccountEdit) AccountEdits;

/* Adds a command to the step's plan. */
void account_edit(Run *run, Step *step, AccountEdit edit);
/* A type's `apply`. */
int account_apply(Run *run, Step *step);

bool account_is_absent(Run *run, const Resource *resource);
/* The catalog's resources of the type "User" or "Group". Not before all are generated. */
const ResourceList *account_resources(Run *run, Host *host, const char *type);
/* Gives the texts under which a resource is to be found. */
typedef StrList AccountKeys(Run *run, const Resource *resource);
/* Those of them that have this key, in the catalog's order. `index` names the pair of type and function. */
const ResourceList *account_resources_by(Run *run, Host *host, const char *type, const char *index,
                                         AccountKeys *keys_of, Str key);

/* Checks the name, the provider, `forcelocal`, and the attribute that holds the account's own id. */
int account_validate(Run *run, const Resource *resource, const char *provider, const char *id_attribute);
/* Adds the flag if the boolean attribute is true. */
void account_add_flag(Run *run, const Resource *resource, const char *name, const char *flag, TextList *argv);
/* Sorted, without repeats, and joined by commas. */
Str account_join_names(Run *run, StrList names);
