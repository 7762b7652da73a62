/* A finder appends what the step's resource names, or everything if that has no title. It may append more
 * than was asked for, and nothing for what is absent. */
#pragma once

#include "types/present/present.h"

typedef int PresentFinder(Run *run, Step *step, PresentList *found);

PresentFinder present_users, present_groups, present_file, present_hosts, present_mounts, present_cron_jobs,
    present_host_keys, present_packages, present_services, present_by_module;

/* Appends one, and gives its attributes. They stay in place until the next is appended. */
Hash *present_add(Run *run, PresentList *found, Str title, const char *ensure);
/* These set nothing if the text or the list is empty. */
void present_set_text(Run *run, Hash *attributes, const char *name, Str text);
void present_set_list(Run *run, Hash *attributes, const char *name, StrList list);
/* The resource's attribute if it has that, or else its title. */
const char *present_name(Run *run, const Step *step, const char *namevar);
