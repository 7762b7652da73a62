/* What a run is asked to do. A request has this shape from wherever it comes, be it the command line, the
 * socket, a fleet, the apply script or the journal of a run that is undone, until its run is recorded. */
#pragma once

#include "catalog/catalog.h"
#include "catalog/site.h"

/* Why a run is made. Any but the first is an *errand*: it takes its turn in the daemon's queue, sets no
 * target, and counts for the alarm as a manual run does. The numbers are stored. */
typedef enum Purpose {
    PURPOSE_APPLY,
    PURPOSE_HEALTH,   /* A rollout asks whether the host is well. */
    PURPOSE_UNDO,     /* A rollout is taken back. */
    PURPOSE_REPAIR,   /* A file has drifted. */
    PURPOSE_CONVERGE, /* A timer is due. */
} Purpose;

typedef struct Request {
    Purpose purpose;
    /* With no manifest and no code, paths.entry_manifest is run if it is set, and finds them in Hiera. */
    StrList classes;
    const char *manifest; /* Or NULL. */
    const char *code;     /* The text of -e; or NULL. */
    StrList tags, skip_tags;
    SiteOptions site;        /* The data, facts and modules to run on. */
    const char *config_uuid; /* The host's new target, until which the classes are owed; or NULL. */
    bool reboot_required;    /* They stay owed until they succeed after a reboot. */
    bool dry_run;            /* Change no file, alarm or state. */
    bool is_staged;          /* Its data is a copy, made for this run, of data that lies elsewhere. */
    int64_t number;          /* In the daemon's queue; 0 if it did not come that way. */
    const char *signer;      /* Of a fleet's request, for people: the key's name, and the key. Or NULL. */
    /* The digest of a site in the host's store; or NULL. A real run makes it the host's current site. */
    const char *shipped_site;
} Request;

/* The manifest that it runs: its own or the entry manifest; or NULL. */
const char *request_manifest(const Request *request, const Config *config);
/* The same, or COMPILE_CODE_PATH if it runs code. */
const char *request_source(const Request *request, const Config *config);
/* Tells its own manifest or code from any other: an absolute path, or a digest. NULL if it has neither, or
 * names the entry manifest. */
const char *request_source_key(Run *run, const Request *request, const Config *config);
/* Whether it has a config uuid, or came through the queue and is no errand, so that its classes are owed
 * until it succeeds. */
bool request_is_binding(const Request *request);
TagFilter request_tag_filter(const Request *request);

/* Reads the site that it is on, if any, into `site.tree`. */
int request_open_site(Run *run, const Config *config, Request *request);
/* The same for a real run, which has the run lock. A shipped site becomes the current one, and the request is
 * then on that. */
int request_enter_site(Run *run, const Config *config, Request *request);
/* After either: the site's digest, or NULL if it is on none. */
const char *request_site_digest(const Request *request);
/* The manifest that it runs on this site, once that is open; or NULL. A request that names nothing at all
 * runs the site's own. */
const char *request_manifest_on(Run *run, const Request *request, const Site *site);

/* Its site's options, with the level of data in which a manifest finds the request. */
SiteOptions request_site_options(Run *run, const Request *request, const Config *config);
