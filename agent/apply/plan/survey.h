/* Puts into a plan what a run has read, was asked for, and has found. `run` is the one that is surveyed. */
#pragma once

#include "apply/agenda.h"
#include "apply/outcome.h"
#include "apply/plan/plan.h"
#include "request/request.h"

/* The one subject of PLAN_REQUEST, and its aspects. */
#define SUBJECT_REQUEST STR("")
#define ASPECT_CLASSES STR("classes")
#define ASPECT_SITE STR("site")
#define ASPECT_LISTING STR("listing")

/* In PLAN_CHANGES. No property has these names. A refresh with nothing to do is in PLAN_RESULTS. */
#define ASPECT_REFRESH STR("(refresh)")
#define ASPECT_LEFT_OUT STR("(left out)")

/* In PLAN_FILES. */
#define ASPECT_KIND STR("kind")

void survey_request(Run *run, Plan *plan, const Request *request);
/* The site that the run is on, which may be NULL, and what else it has read so far. */
void survey_inputs(Run *run, Plan *plan, const SiteTree *tree);
/* Call it before the walk, which may change attributes. */
void survey_catalog(Run *run, Plan *plan, const Host *host);
/* Of a step that has been planned. */
void survey_step(Run *run, Plan *plan, const Step *step);
/* After a dry run's walk: each step, and its files. */
void survey_outcome(Run *run, Plan *plan, const Outcome *outcome);

/* The file that the change is of; NULL for a step that manages none. */
const char *survey_path(const Step *step, const Change *change);
/* Whether the plan's dry run met anything at this path. */
bool survey_found_file(const Plan *plan, const char *path);

/* What stands for a change of this property in PLAN_CHANGES. `path` is as in Change. */
Str survey_aspect(Run *run, const char *property, const char *path);
/* The same for people. */
const char *survey_aspect_text(Run *run, Str aspect);
