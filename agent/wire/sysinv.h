/* What sysinv's conductor expects to hear from an agent, on either of its transports. */
#pragma once

#include "base/json.h"

#define SYSINV_APPLY_METHOD "config_apply_runtime_manifest"
/* The exception by which a failure is known to the conductor. */
#define SYSINV_EXCEPTION "SysinvException"
#define SYSINV_EXCEPTION_MODULE "sysinv.common.exception"

/* Python's idea of truth, by which sysinv reads `force` and `report_status`. */
bool sysinv_is_true(const json_t *json);
/* An exception as sysinv's RPC carries it: JSON text, as a new JSON string. */
json_t *sysinv_exception(Run *run, const char *class_name, const char *module, Str message);

/* Each gives a new {"method", "args"}. config_dict is the request's, or NULL if there was no request. */
json_t *sysinv_success_call(Run *run, const char *host_uuid, const char *config_uuid,
                            const json_t *config_dict);
/* For a config that the boot's manifest has marked as its own. */
json_t *sysinv_reboot_call(Run *run, const char *host_uuid, const char *config_uuid);
/* NULL if the request asked for no report: the conductor then learns of a failure from its alarm alone. */
json_t *sysinv_failure_call(Run *run, const char *host_uuid, const json_t *config_dict, Str message);

/* A new {"type", "data"}: the context of a call that answers no request. */
json_t *sysinv_admin_context(Run *run);
/* A new copy of a request's context, in which tokens and passwords are null. */
json_t *sysinv_context_without_secrets(const json_t *context);

bool sysinv_uuid_asks_for_reboot(const char *config_uuid);
/* The uuid without the bit that says a reboot is needed. Only an apply at boot may report that bit. */
const char *sysinv_runtime_uuid(Run *run, const char *config_uuid);
