/* Small macros that every layer uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN_OF(a, b) ((a) < (b) ? (a) : (b))
#define MAX_OF(a, b) ((a) > (b) ? (a) : (b))
#define KIB ((size_t)1024)
#define MIB (1024 * KIB)

#define UNUSED __attribute__((unused))
#define CLEANUP(function) __attribute__((cleanup(function)))
#define PRINTF(format_index, first_index) __attribute__((format(printf, format_index, first_index)))

/* Returns -1 from the caller if `call` failed. The error is already in the run. */
#define TRY(call)                                                                                            \
    do {                                                                                                     \
        if ((call) < 0)                                                                                      \
            return -1;                                                                                       \
    } while (0)

/* Adds &object to the table `name`, which the linker gathers from every file of the program. */
#define REGISTER(name, object)                                                                               \
    static const void *const registered_##object __attribute__((used, section("agent_" #name))) = &(object)

/* Declares name_first and name_end, the bounds of that table. Its order is not defined. */
#define DECLARE_REGISTRY(name)                                                                               \
    extern const void *const name##_first[] __asm__("__start_agent_" #name);                                 \
    extern const void *const name##_end[] __asm__("__stop_agent_" #name)

typedef struct Run Run;
