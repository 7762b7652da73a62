/* From a request to its catalog, in two steps, so that a caller can look at the site between them. */
#pragma once

#include "catalog/compile.h"
#include "request/request.h"

/* Also learns the site's secrets. */
int compiling_open_site(Run *run, const Config *config, const Request *request, Site **ret_site);
/* Of `input`, only `keeps_deferred` and `errors` are the caller's to set. */
int compiling_compile(Run *run, const Request *request, Site *site, CompileInput input,
                      Catalog **ret_catalog);
