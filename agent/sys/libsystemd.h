/* The bus client of libsystemd, which is loaded at first use. A host that runs systemd has the library, and
 * its interface is stable, so the few functions are declared here and the build needs nothing of systemd's.
 */
#pragma once

#include "base/run.h"

typedef struct Bus Bus;
typedef struct BusMessage BusMessage;

/* `start` is sd_bus_start(3), and so on. Each gives a negative errno if it fails. */
typedef struct LibSystemd {
    int (*new)(Bus **ret_bus);
    int (*set_fd)(Bus *bus, int input, int output);
    int (*start)(Bus *bus);
    Bus *(*close_unref)(Bus *bus);
    int (*path_encode)(const char *prefix, const char *name, char **ret_path);
    int (*call_method)(Bus *bus, const char *destination, const char *path, const char *interface,
                       const char *method, void *ret_error, BusMessage **ret_reply, const char *types, ...);
    int (*message_peek_type)(BusMessage *message, char *ret_type, const char **ret_contents);
    int (*message_enter_container)(BusMessage *message, char type, const char *contents);
    int (*message_exit_container)(BusMessage *message);
    int (*message_read)(BusMessage *message, const char *types, ...);
    int (*message_skip)(BusMessage *message, const char *types);
    BusMessage *(*message_unref)(BusMessage *message);
} LibSystemd;

/* As shared_library_load. */
int libsystemd_load(Run *run, const LibSystemd **ret_library);
