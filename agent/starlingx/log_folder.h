/* /var/log/puppet, as StarlingX's operators and programs expect to find it. */
#pragma once

#include "base/run.h"

#define LOG_FOLDERS_KEPT 50

typedef struct LogFolder {
    const char *path;
    const char *file;
    int fd; /* Of the file. The caller closes it. */
} LogFolder;

/* Makes this run's folder and log file, points `latest` at it, and removes the oldest folders. */
int log_folder_open(Run *run, const char *manifest, LogFolder *ret_folder);
/* Keeps the first run's logs for good, and empties what Puppet accumulates. A failure is a warning. */
void log_folder_finish(Run *run, const LogFolder *folder);
/* The log file of the run that has begun last, by whichever script. */
const char *log_folder_latest(Run *run);
/* For Log.filter: hides the word that follows StarlingX's two known places for a password. */
Str log_folder_mask(Run *run, Str text);
