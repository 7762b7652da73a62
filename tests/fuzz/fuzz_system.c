/* What the system tells: files under /proc, /sys and /etc, what dpkg and apt print, and packed extended
 * attributes. The linker sends the calls that would fetch or store these to the functions here. */
#include "config/config.h"
#include "facts/core.h"
#include "sys/name_service.h"
#include "sys/xattrs.h"
#include "types/package/dpkg.h"
#include "types/package/offers.h"

#include <stdlib.h>

#define STAND_IN(name) __asm__("__wrap_" #name)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int give_file(Run *run, const char *path, size_t size_max, Str *ret_text) STAND_IN(io_read_file_if_exists);
int give_output(Run *run, const Step *step, TextList argv, Str *ret_text) STAND_IN(step_run_tool);
int give_answer(Run *run, const Command *command, CommandResult *ret_result) STAND_IN(command_ask);
int give_result(Run *run, const Command *command, CommandResult *ret_result) STAND_IN(spawn_run);
StrList give_names(Run *run, const char *folder) STAND_IN(fact_list);
StrList real_names(Run *run, const char *folder) __asm__("__real_fact_list");
int take_attribute(int fd, const char *name, const char *value, size_t size, int flags) STAND_IN(fsetxattr);
int drop_attribute(int fd, const char *name) STAND_IN(fremovexattr);

static Str input;

int give_file(UNUSED Run *run, UNUSED const char *path, UNUSED size_t size_max, Str *ret_text)
{
    *ret_text = input;
    return 1;
}

int give_output(UNUSED Run *run, UNUSED const Step *step, UNUSED TextList argv, Str *ret_text)
{
    *ret_text = input;
    return 0;
}

int give_answer(UNUSED Run *run, UNUSED const Command *command, CommandResult *ret_result)
{
    *ret_result = (CommandResult){.exit_code = (int)(input.len % 2)};
    return 0;
}

int give_result(UNUSED Run *run, UNUSED const Command *command, CommandResult *ret_result)
{
    *ret_result = (CommandResult){.data = input};
    return 0;
}

/* Any folder outside sysfs holds leases. */
StrList give_names(Run *run, const char *folder)
{
    if (str_starts_with(str_from(folder), STR("/sys/")))
        return real_names(run, folder);
    StrList names = {0};
    vec_push(run, &names, STR("1"));
    vec_push(run, &names, STR("dhclient.leases"));
    return names;
}

int take_attribute(UNUSED int fd, const char *name, const char *value, size_t size, UNUSED int flags)
{
    AUTO_RUN Run run = {0};
    if (str_from(name).len + str_copy(&run, (Str){value, size}).len > input.len)
        abort();
    return 0;
}

int drop_attribute(UNUSED int fd, UNUSED const char *name)
{
    return 0;
}

static void read_facts(Run *run)
{
    static void (*const resolvers[])(const Gathering *) = {
        facts_resolve_os,         facts_resolve_kernel, facts_resolve_platform,   facts_resolve_networking,
        facts_resolve_processors, facts_resolve_memory, facts_resolve_virtual,    facts_resolve_disks,
        facts_resolve_clock,      facts_resolve_ssh,    facts_resolve_partitions, facts_resolve_dmi};
    FactsOptions options = {.platform_conf = "/dev/null"};
    for (size_t i = 0; i < COUNT_OF(resolvers); i++)
        resolvers[i](&(Gathering){run, &options, NEW(run, Hash)});
}

static void read_packages(Run *run)
{
    Step step = {.host = &(Host){.site = &(Site){.config = &(Config){0}}},
                 .resource = &(Resource){.type = STR("Package"), .title = STR("a")}};
    DpkgEntries entries;
    if (dpkg_look_up(run, &step, STR("a"), &entries) < 0)
        abort();
    FOR_EACH (entry, &entries)
        if (!entry->package.version || dpkg_is_of(run, &step, entry, STR("native")) < 0)
            abort();
    if (dpkg_read_file(run, &step, "/a.deb", &entries) < 0 || !entries.count)
        abort();
    Offers offers;
    PackageList substitutes;
    if (offers_find(run, &step, "a", &offers) < 0 || offers.barred.count > offers.versions.count ||
        offers_find_substitutes(run, &step, "a", &substitutes) < 0)
        abort();
    Resource latest = {.type = STR("Package"), .title = STR("a")};
    resource_set(run, &latest, STR("ensure"), value_text("latest"), NO_POS);
    step.resource = &latest;
    step.host->catalog = &(Catalog){0};
    if (offers_find_latest(run, &step, "a", &offers) < 0 || offers.barred.count > offers.versions.count)
        abort();
    dpkg_version_fits(run, &step, "1", str_c(run, input));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_RUN Run run = {0};
    input = (Str){(const char *)data, size};
    read_facts(&run);
    read_packages(&run);
    name_service_files_decide(input, "passwd");
    xattrs_write(&run, -1, input, 0640);
    return 0;
}
