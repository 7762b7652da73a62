/* The names that steps have registered, and `$registered`, which is a hash of them.
 *
 * A name belongs to the class, or the resource of a defined type, whose step registers it. A step sees those
 * of the steps before it, and then those of the classes that its own includes. */
#pragma once

#include "catalog/eval/scope.h"
#include "catalog/registration.h"

/* Ends the message about an unknown `$registered`. */
#define REGISTRY_IS_EMPTY                                                                                    \
    "; no step before this one registers a name, in this class or type or in a class that it includes"

/* `step` is NULL for one that was left out. Another step may then take its name. */
int registry_add(Run *run, Scope *scope, Str name, SourcePos pos, Resource *step);
/* Its step has a fault, which has been recorded. The name stays pending, with no step. */
void registry_lose(Run *run, Scope *scope, Str name);
/* From each name that the scope sees by now to its Registration, or to NULL if two classes have it. */
Map registry_in_sight(Run *run, const Scope *scope);
/* Whether the variable of this name is `$registered`: there is a name in sight, and no local variable. */
bool registry_is_meant(Run *run, const Scope *scope, Str variable);
/* The same, whether or not any step has registered a name. */
bool registry_may_be_meant(const Scope *scope, Str variable);

/* Both fail with the nearest name. */
int registry_find(Run *run, const Map *sight, Str name, SourcePos pos, Registration **ret_registration);
int registry_check_field(Run *run, Str field, SourcePos pos);
/* Whether the field is something that the command printed. */
bool registry_is_output(Str field);

/* `$registered` for one evaluation. It notes the keys that are asked of it in vain. */
typedef struct RegistryView RegistryView;
RegistryView *registry_view(Run *run, const Map *sight);
Value registry_view_value(const RegistryView *view);
/* Fails if there was such a key, whose undef must not pass for a value. If that is only because a command
 * has not run, `ret_lacking` gets its registration. */
int registry_view_check(Run *run, const RegistryView *view, SourcePos pos, const Registration **ret_lacking);
/* Fails, saying why the registration has no value. */
int registry_refuse_lacking(Run *run, const Registration *registration, SourcePos pos);
