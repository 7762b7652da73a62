/* What a step's `register` keeps of its command, for the later steps of the run. */
#pragma once

#include "catalog/catalog.h"

/* The variable through which steps read it. */
#define REGISTERED "registered"

typedef enum RegistrationState {
    REGISTRATION_PENDING,  /* Its step has not had its turn. */
    REGISTRATION_RAN,      /* The command has run, and succeeded. */
    REGISTRATION_NOT_RUN,  /* There was no need: by `when`, a guard, `creates` or `refreshonly`. */
    REGISTRATION_UNKNOWN,  /* It would have run, but for a dry run or `noop`. */
    REGISTRATION_LEFT_OUT, /* By what `left_out_by` says. */
} RegistrationState;

typedef struct Registration {
    Str name;
    SourcePos pos;
    const Resource *step; /* NULL if the compile left it out. */
    RegistrationState state;
    const char *left_out_by;
    const char *voided_stamp; /* See apply/receipts.h. NULL unless its step has set out to act. */

    /* Once it has run. */
    Str out, err;
    int status;
    bool err_is_cut; /* There was too much of it to keep. */
    bool is_secret;  /* So is all that is made of its output. */
} Registration;
