/* How a run was asked for, kept at the start of its journal: what a rollback needs to compile it again, and
 * to know which classes it undoes. */
#pragma once

#include "apply/agenda.h"
#include "request/origin.h"
#include "request/request.h"

typedef struct Recipe {
    Request request;
    Origin origin;
    bool starlingx;       /* As in Host. */
    bool has_subscribers; /* If not, there is nothing to refresh, and no need to compile. */
    Map covers;           /* From each class that was asked for to a StrList of those that it brings in. */
} Recipe;

Recipe recipe_of_run(Run *run, const Request *request, const Agenda *agenda);
int recipe_to_text(Run *run, const Recipe *recipe, Str *ret_text);
int recipe_from_text(Run *run, Str text, Recipe *ret_recipe);

/* These classes, and those that were asked for and bring one of them in. */
StrList recipe_answerable(Run *run, const Recipe *recipe, const StrList *classes);
