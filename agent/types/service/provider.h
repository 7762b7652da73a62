/* The ways to control a service: systemd, init scripts, or only the resource's own commands. */
#pragma once

#include "types/command.h"
#include "types/service/unit.h"

typedef enum Activity {
    ACTIVITY_STOPPED,
    ACTIVITY_RUNNING,
    ACTIVITY_CHANGING, /* Starting or stopping, as a service that keeps crashing is. It is neither. */
} Activity;

typedef enum Enablement {
    ENABLEMENT_OFF,
    ENABLEMENT_ON,
    ENABLEMENT_MASKED,
    ENABLEMENT_FIXED, /* It cannot be enabled or disabled, only masked. */
} Enablement;

/* Whether it runs, at one moment. */
typedef struct Status {
    Activity activity;
    bool is_guess; /* The tool gave only an exit code where it should print a state, as a stand-in does. */
    Unit unit;     /* Under systemd. */
} Status;

/* Whether it starts at boot. */
typedef struct BootState {
    Enablement enablement;
    bool is_guess;
    bool is_static;
    bool until_reboot;    /* That enablement is kept under /run. */
    bool on_after_reboot; /* It is masked only until then, and enabled beneath. */
    const char *name;     /* Of the unit to enable or disable, which is not an alias. */
} BootState;

/* What the looks at a service hand on to each other (survival.h). */
typedef struct Vigil {
    bool expects_running; /* It was found running, or was started. */
    bool is_fresh;        /* It was started a moment ago, so an end of its process counts against it. */
    Str invocation;
    int64_t restarts; /* -1 until the next look. */
    int64_t since_ms; /* On the wall clock: where the journal of its start begins. */
} Vigil;

typedef struct Service {
    const Step *step;
    const char *name;
    const struct ServiceProvider *provider;
    Status status;
    BootState boot;
    Vigil vigil;
    bool was_stopped;   /* When it was planned. */
    bool was_left_down; /* By the restart of an earlier run (outage.h). */
    bool may_lag;       /* The step has run a command that can return before the status follows. */
} Service;

/* `verb` is "start", "stop", "restart" or "status". Any function may be NULL. */
typedef struct ServiceProvider {
    const char *name;
    /* The provider's own command for the verb: 1, or 0 if it has none. */
    int (*command)(Run *run, const Service *service, const char *verb, Command *ret_command);
    /* In place of a status command, whose exit code 0 means running. */
    int (*read_status)(Run *run, const Service *service, Status *ret_status);
    /* Called before a start, stop or restart, even one by the resource's own command. */
    int (*prepare)(Run *run, Service *service, const char *verb);
    int (*read_enablement)(Run *run, Service *service, Enablement wanted);
    int (*set_enablement)(Run *run, const Service *service, Enablement wanted);
    bool can_mask;
} ServiceProvider;

extern const ServiceProvider systemd_provider, debian_provider, init_provider;

/* Whether an init script starts at boot. systemd also asks this, of a service that it has no answer for. */
int init_read_enablement(Run *run, Service *service, Enablement wanted);

int systemd_read_enablement(Run *run, Service *service, Enablement wanted);
int systemd_set_enablement(Run *run, const Service *service, Enablement wanted);
/* Lifts a lasting mask, and one until reboot. */
int systemd_unmask(Run *run, const Service *service);
