/* The evaluator. The input is a manifest, compiled on a small site that has facts, data and one module. It
 * gives a catalog that can be rendered or an error that can be shown, and `agent check` refuses what a run
 * refuses.
 *
 * A manifest can build any name at run time, so the input is not filtered. The linker sends the calls that
 * reach outside to the functions here: no program starts, Ruby included, and only the site's files exist. */
#include "catalog/compile.h"
#include "catalog/render.h"
#include "config/config.h"
#include "scratch.h"
#include "sys/spawn.h"

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>

#define STAND_IN(name) __asm__("__wrap_" #name)
#define REAL(name) __asm__("__real_" #name)

/* A run's limit on memory is too far away for a fuzzer, and ends the process. Here work is counted, in bytes.
 * Past the first mark, which leaves room to reach the limits on nesting, every recursion fails that can. What
 * goes on to the second is abandoned. */
#define WORK_TO_FAIL (32 * MIB)
#define WORK_TO_ABANDON (2 * WORK_TO_FAIL)
#define WORK_PER_CALL 128

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int refuse_command(Run *run, const Command *command, CommandResult *ret_result) STAND_IN(spawn_check);
int refuse_child(Run *run, const Command *command, const int *fds, size_t n_fds, pid_t *ret_pid)
    STAND_IN(spawn_start);
pid_t forbid_fork(void) STAND_IN(fork);
pid_t forbid_vfork(void) STAND_IN(vfork);
int guarded_open(const char *path, int flags, ...) STAND_IN(open);
int real_open(const char *path, int flags, ...) REAL(open);
bool exists_in_site(const char *path) STAND_IN(io_exists);
bool real_exists(const char *path) REAL(io_exists);
void *counted_alloc(Run *run, size_t count, size_t size) STAND_IN(arena_alloc);
void *real_alloc(Run *run, size_t count, size_t size) REAL(arena_alloc);
void *counted_room(Run *run, void *items, size_t count, size_t *capacity, size_t size)
    STAND_IN(vec_make_room);
void *real_room(Run *run, void *items, size_t count, size_t *capacity, size_t size) REAL(vec_make_room);
int counted_check(Run *run, SourcePos pos) STAND_IN(run_check_stack);
int real_check(Run *run, SourcePos pos) REAL(run_check_stack);

static const char *const site_files[][2] = {
    {"facts.json", "{\"kernel\": \"Linux\", \"os\": {\"family\": \"Debian\"}, \"list\": [1, 2.5, null]}"},
    {"global.yaml",
     "list: [a, b]\nmap: {a: {b: 1}}\ntext: '%{kernel} %{v}'\nshop::port: 8080\n"
     "class_definitions: {steps: {include: [shop], steps: [{file: {title: /step, content: x}}]}}\n"},
    {"shop/manifests/init.pp", "class shop (Shop::Port $port = 80) { shop::item { 'own': } }"},
    {"shop/manifests/item.pp", "define shop::item ($size = 1) { notify { $title: message => $size } }"},
    {"shop/types/port.pp", "type Shop::Port = Integer[1, 65535]"},
    {"shop/functions/double.pp", "function shop::double(Numeric $n) >> Numeric { $n * 2 }"},
    {"shop/templates/hello.epp", "<%- | $name = 'you' | -%>\nHello <%= $name %>"},
    {"shop/templates/hello.erb", "Hello <%= @name %>"},
    {"shop/lib/puppet/functions/in_ruby.rb", "Puppet::Functions.create_function(:in_ruby) {}"},
    {"shop/files/note", "text\n"},
};

static const ParamSpec file_params[] = {
    {"path", PARAM_PATH, PARAM_NAMEVAR}, {"content", PARAM_STRING}, {"mode", PARAM_MODE}, {"ensure"}};
static const ParamSpec exec_params[] = {
    {"command", PARAM_COMMAND, PARAM_NAMEVAR}, {"unless", PARAM_COMMAND, PARAM_LIST}, {"refreshonly"}};
static const ParamSpec package_params[] = {
    {"name", PARAM_STRING, PARAM_NAMEVAR}, {"provider", PARAM_STRING, PARAM_QUALIFIES}, {"ensure"}};
static const ParamSpec notify_params[] = {{"name", PARAM_STRING, PARAM_NAMEVAR}, {"message"}};
static const TypeSchema schemas[] = {
    {"file", "", file_params, COUNT_OF(file_params), .canonical_name = path_normalize},
    {"exec", "", exec_params, COUNT_OF(exec_params), .names_may_repeat = true},
    {"package", "", package_params, COUNT_OF(package_params)},
    {"notify", "", notify_params, COUNT_OF(notify_params)},
};

static Run compiling;
static bool is_compiling;
static size_t work;
static jmp_buf abandoned;

int refuse_command(Run *run, UNUSED const Command *command, UNUSED CommandResult *ret_result)
{
    return error_set(run, NO_POS, "no program runs here");
}

int refuse_child(Run *run, const Command *command, UNUSED const int *fds, UNUSED size_t n_fds,
                 UNUSED pid_t *ret_pid)
{
    return refuse_command(run, command, NULL);
}

/* Any other way to a process is a finding. */
pid_t forbid_fork(void)
{
    abort();
}

pid_t forbid_vfork(void)
{
    abort();
}

static bool is_in_site(const char *path)
{
    return path_is_within(str_from(path), str_from(scratch_folder())) &&
           !str_contains(str_from(path), STR(".."));
}

bool exists_in_site(const char *path)
{
    return is_in_site(path) && real_exists(path);
}

/* So is a file that is opened for writing. */
int guarded_open(const char *path, int flags, ...)
{
    if (is_compiling && flags & (O_WRONLY | O_RDWR | O_CREAT | O_TRUNC))
        abort();
    if (is_compiling && !is_in_site(path)) {
        errno = ENOENT;
        return -1;
    }
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    return real_open(path, flags, mode);
}

static void count_work(const Run *run, size_t count, size_t size)
{
    if (run != &compiling)
        return;
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > WORK_TO_ABANDON)
        bytes = WORK_TO_ABANDON;
    work += bytes + WORK_PER_CALL;
    if (is_compiling && work > WORK_TO_ABANDON)
        longjmp(abandoned, 1);
}

void *counted_alloc(Run *run, size_t count, size_t size)
{
    count_work(run, count, size);
    return real_alloc(run, count, size);
}

void *counted_room(Run *run, void *items, size_t count, size_t *capacity, size_t size)
{
    if (!items || count >= *capacity)
        count_work(run, 2 * count, size);
    return real_room(run, items, count, capacity, size);
}

int counted_check(Run *run, SourcePos pos)
{
    count_work(&compiling, 0, 0);
    if (run == &compiling)
        return work > WORK_TO_FAIL ? error_set(run, pos, "too much work") : real_check(run, pos);

    /* A walk that cannot fail asks with a run of its own, and would end the process at a refusal. */
    int result = real_check(run, pos);
    if (result < 0 && is_compiling) {
        run_done(run);
        longjmp(abandoned, 1);
    }
    return result;
}

static int find_type(UNUSED Run *run, UNUSED Site *site, Str name, const TypeSchema **ret_schema)
{
    for (size_t i = 0; i < COUNT_OF(schemas); i++) {
        if (str_is(name, schemas[i].name)) {
            *ret_schema = &schemas[i];
            return 1;
        }
    }
    return 0;
}

static void write_site(void)
{
    AUTO_RUN Run run = {0};
    for (size_t i = 0; i < COUNT_OF(site_files); i++) {
        const char *path = path_join(&run, scratch_folder(), site_files[i][0]);
        if (io_make_directories(&run, str_c(&run, path_parent(str_from(path))), 0700) < 0)
            abort();
        scratch_write(&run, path, str_from(site_files[i][1]));
    }
}

static Site *open_site(Run *run)
{
    static const Config config = {.paths.platform_conf = "/nonexistent"};
    SiteOptions options = {.hieradata = scratch_folder(),
                           .host = "host",
                           .facts_file = path_join(run, scratch_folder(), "facts.json")};
    vec_push(run, &options.module_path, scratch_folder());
    Site *site;
    if (site_open(run, &config, &options, &site) < 0)
        abort();
    return site;
}

static void show_error(Run *run)
{
    if (!run->error)
        abort();
    error_render(run, error_take(run));
}

static void check_refusal(Run *run, Site *site, CompileInput input)
{
    ErrorList errors = {0};
    input.errors = &errors;
    if (compile_catalog(run, site, &input, &(Catalog *){0}) < 0)
        show_error(run);
    else if (errors.count == 0)
        abort();
    FOR_EACH (error, &errors)
        error_render(run, *error);
}

static void compile(Run *run, Str code)
{
    Site *site = open_site(run);
    CompileInput input = {.code = str_c(run, code), .find_type = find_type};
    Catalog *catalog;
    if (compile_catalog(run, site, &input, &catalog) < 0) {
        show_error(run);
        if (work < WORK_TO_FAIL / 2)
            check_refusal(run, site, input);
        return;
    }

    /* JSON is not in the arena, and would leak if it were abandoned. */
    is_compiling = false;
    json_auto_t *json = NULL;
    if (render_graph(run, catalog, &(Str){0}) < 0 || render_json(run, site, catalog, &json) < 0)
        show_error(run);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static bool has_site;
    if (!has_site)
        write_site();
    has_site = true;

    is_compiling = true;
    if (setjmp(abandoned) == 0)
        compile(&compiling, (Str){(const char *)data, size});
    is_compiling = false;
    work = 0;
    run_done(&compiling);
    return 0;
}
