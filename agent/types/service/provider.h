/* The ways to control a service: systemd, init scripts, or only the resource's own commands. */
#pragma once

#include "types/command.h"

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

typedef struct Service {
    const Step *step;
    const char *name;
    const struct ServiceProvider *provider;
    Activity activity;
    Enablement enablement;
    bool is_static;
    bool until_reboot; /* That enablement is kept under /run. */
    bool started;      /* By this step, so it needs no restart. */
} Service;

/* `verb` is "start", "stop", "restart" or "status". Any function may be NULL. */
typedef struct ServiceProvider {
    const char *name;
    /* The provider's own command for the verb: 1, or 0 if it has none. */
    int (*command)(Run *run, const Service *service, const char *verb, Command *ret_command);
    /* Reads the result of its own status command. By default, exit code 0 is running. */
    int (*read_status)(Run *run, const Command *command, const CommandResult *result, Activity *ret_activity);
    /* Called before a start, stop or restart, even one by the resource's own command. */
    int (*prepare)(Run *run, const Service *service, const char *verb);
    /* Adds a note to the error of one that failed. */
    void (*explain)(Run *run, const Service *service);
    int (*read_enablement)(Run *run, Service *service);
    int (*set_enablement)(Run *run, const Service *service, Enablement wanted);
    bool can_mask;
} ServiceProvider;

extern const ServiceProvider systemd_provider, debian_provider, init_provider;

/* Whether an init script starts at boot. systemd also asks this, of a service that it has no answer for. */
int init_read_enablement(Run *run, Service *service);
