/* Facts about the host, under Facter 4's names. Each is resolved on first need, once, and none uses the
 * network. The first to have a name wins: FACTER_* variables, facts.d, the core facts, modules' Ruby.
 *
 * A fact is *unknown* if its Ruby is refused, or if nothing gives it while a file in facts.d is broken. To
 * ask for one by name is an error. The hash of all facts leaves it out, and notes who misses it there. */
#pragma once

#include "lang/value.h"

#define FACTS_PLATFORM_CONF "/etc/platform/platform.conf"

typedef struct Facts Facts;
typedef struct ModulePath ModulePath;

/* Any field may be NULL. */
typedef struct FactsOptions {
    const char *file;          /* JSON or YAML. It replaces all gathering, modules' facts included. */
    const char *certname;      /* `clientcert`. By default the host's fully qualified name. */
    const Hash *this_host;     /* `$this_host`. */
    bool *names_host;          /* Set when a variable is read that holds a part of it, or the certname. */
    const char *environment;   /* `$environment`. By default "production". */
    ModulePath *modules;       /* For their facts.d folders. */
    const char *platform_conf; /* StarlingX's, for `personality` and the subfunctions. It need not exist. */
    bool noop;                 /* `clientnoop`. */
    bool hides_legacy;         /* Manifests and data do not see the legacy facts. */
} FactsOptions;

/* The facts that modules define in Ruby. */
typedef struct CustomFacts {
    /* 1 with the value; 0 if no module defines the fact or it resolves to nil; or -1. It is called once a
     * name, and may call facts_get for other names and facts_get_built_in for any. */
    int (*get)(Run *run, void *context, Str name, Value *ret_value);
    /* Appends the name of every custom fact: 0; 1 if there may be more, in a file that is refused; or -1.
     * With `roughly`, it takes the names that a file spells out on trust, and loads only the other files. */
    int (*list)(Run *run, void *context, bool roughly, StrList *names);
    /* Whether a module may override this core fact, with a weight above 0. If so, `get` is asked first.
     * It is called for each core fact that is read, so it must not start Ruby. It may be NULL. */
    bool (*overrides)(Run *run, void *context, Str name);
    void *context;
} CustomFacts;

/* Reads nothing but options->file. */
int facts_open(Run *run, const FactsOptions *options, Facts **ret_facts);
void facts_set_custom(Facts *facts, CustomFacts custom);
/* From now on, the personality of `$this_host` is shown in place of a missing fact of that name. */
void facts_stand_in_for_personality(Facts *facts);
/* The same sources, with nothing resolved yet. */
Facts *facts_anew(Run *run, const Facts *facts);
/* The custom facts of `lender`, for shorter runs, so that each is resolved once for them all. */
CustomFacts facts_lend(Facts *lender);

/* Resolves now, for the rest of this process, the facts that a rehearsal's view would falsify: those of the
 * network, the mounts and virtualisation. `run` must outlive every later use of facts. */
void facts_pin_surroundings(Run *run);

/* What this process's FACTER_* variables say, each as "name=value". */
StrList facts_overrides(Run *run);

/* One top-level fact: "os", "osfamily". 1 with the value, 0 if there is no such fact, or -1. */
int facts_get(Run *run, Facts *facts, Str name, Value *ret_value);
/* Whether the error comes of a fact that is unknown for that reason. */
bool facts_blames_broken_file(const Facts *facts, const Error *error);
/* facts_get, without asking modules' Ruby. */
int facts_get_built_in(Run *run, Facts *facts, Str name, Value *ret_value);
/* The name of whatever may be a fact, perhaps twice. It resolves no module's fact. */
int facts_names(Run *run, Facts *facts, StrList *ret_names);
/* Every fact. It runs all that modules define, so prefer facts_get. */
int facts_all(Run *run, Facts *facts, const Hash **ret_all);
/* Whether it is a core fact that Facter lists only on request, as `osfamily` is. */
bool facts_is_legacy(Run *run, Facts *facts, Str name);
/* Whether it is such a fact, and the options hide those. Modules' Ruby can still ask Facter for it. */
bool facts_is_hidden(Run *run, Facts *facts, Str name);
/* facts_get and facts_all as a manifest has them: without the hidden ones, and with the stand-in for
 * `personality`. */
int facts_get_shown(Run *run, Facts *facts, Str name, Value *ret_value);
int facts_all_shown(Run *run, Facts *facts, const Hash **ret_all);
/* Fails if an unknown fact has been looked for in that hash. Call it before trusting what was made of it. */
int facts_check_missed(Run *run, Facts *facts);
/* `$trusted`, as under `puppet apply`. */
int facts_trusted(Run *run, Facts *facts, Value *ret_value);

/* facts_get_shown, for HieraOptions. */
Variables facts_by_name(Facts *facts);
/* A top scope with no manifest: each fact, `facts`, `trusted`, `this_host` and `environment`, with or without
 * "::". */
Variables facts_top_scope(Facts *facts);
