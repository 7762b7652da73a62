/* Requests to the helper, and the services that its Ruby calls back for meanwhile. Both nest. A message is an
 * array: ["call", name, arguments...], ["ok", value] or ["error", message, place, unsupported, handle]. */
#pragma once

#include "ruby/codec.h"
#include "ruby/process.h"
#include "ruby/ruby.h"
#include "sys/spawn.h"

/* How long Ruby may take over one request, not counting the commands and other services that it waits for.
 * A provider may wait for a server by itself. AGENT_RUBY_TIMEOUT, in seconds, replaces both. */
#define RUBY_TIMEOUT_SECONDS 30
#define RUBY_PROVIDER_TIMEOUT_SECONDS 900
/* Each level also takes stack in Ruby. */
#define RUBY_NESTING_MAX 100

typedef struct RubyRequest RubyRequest;

/* A table of these ends in {0}. */
typedef struct RubyService {
    const char *name;
    const char *shape; /* Of its arguments, as for ruby_has_shape. */
    /* *ret_value starts as undef. */
    int (*serve)(Run *run, RubyHelper *ruby, const RubyRequest *request, const Value *arguments,
                 Value *ret_value);
} RubyService;

struct RubyRequest {
    const char *name; /* A method in helper/agent/requests.rb. */
    Value arguments;
    const char *file; /* The module's file that is at work, for errors. */
    /* The rest may be zero. */
    const char *answer_shape; /* If the answer is an array of fixed length. */
    bool runs_provider;
    const RubyScope *scope;
    const RubyBlock *block;
    const RubyService *const *services; /* Tables beside the common ones, up to a NULL. */
    void *context;                      /* For those. */
    /* Makes a command with no argv yet, for the request's commands to start from. */
    int (*new_command)(Run *run, void *context, Command *ret_command);
};

struct RubyHelper {
    ModulePath *modules;
    Facts *facts;
    Facts *flushed_facts; /* What Facter gives once a module has flushed it. Manifests keep the first. */
    const Hash *settings;
    RubySections sections;
    const TypeResolver *resolver; /* NULL until a catalog is compiled. */
    RubyProcess process;
    const Error *fatal; /* Why the process no longer runs. */
    SentTypes sent_types;
    VEC(const RubyRequest *) frames; /* The requests under way, outermost first. */
    VEC(const Error *) sent_errors;  /* By their handles. */
    Buf outgoing;
    Map function_files, parsed_types, shared_values, resource_types;
    TextList fact_folders; /* Beside the modules' own. */
    struct FactIndex *fact_index;
};

int ruby_request(Run *run, RubyHelper *ruby, const RubyRequest *request, Value *ret_value);

/* An array of the given values. */
#define TUPLE(run, ...)                                                                                      \
    ruby_tuple((run), (const Value[]){__VA_ARGS__}, COUNT_OF(((const Value[]){__VA_ARGS__})))
Value ruby_tuple(Run *run, const Value *items, size_t count);
Value ruby_strings(Run *run, const StrList *list);

/* Whether the value is an array with an item for each letter: s a string, i an integer, b a boolean, a an
 * array, l an array of strings, h a hash, and * anything. A capital also allows undef. */
bool ruby_has_shape(Value value, const char *shape);
/* Fails unless it is an array whose items all have that shape. */
int ruby_expect_rows(Run *run, Value value, const char *shape);
/* The strings of an `l`. */
StrList ruby_string_list(Run *run, Value value);

/* Every request has these two. */
extern const RubyService ruby_data_type_services[];
/* Logging, trust, facts, settings and commands. */
extern const RubyService ruby_common_services[];
/* One of those. Takes a request's position in `frames`, whether its top scope is meant, a question's name,
 * and that question's arguments. */
int ruby_serve_scope(Run *run, RubyHelper *ruby, const RubyRequest *request, const Value *arguments,
                     Value *ret_value);
