/* Runs dpkg and apt so that they ask no question, once their locks are free. */
#pragma once

#include "types/command.h"

/* Anything but exit code 0 is an error. */
int unattended_run(Run *run, const Step *step, TextList argv);
/* 1 for exit code 0, else 0. */
int unattended_succeeds(Run *run, const Step *step, TextList argv);
/* Gives these lines to `dpkg --set-selections`. */
int unattended_select(Run *run, const Step *step, Str selections);

/* The option of dpkg that stands for `configfiles`. */
const char *unattended_conffiles(Run *run, const Resource *resource);
/* The words with which each call of apt-get starts. */
TextList unattended_apt_get(Run *run, const Resource *resource);
