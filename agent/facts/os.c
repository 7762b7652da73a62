/* The operating system, its kernel, and StarlingX's description of the host. */
#include "facts/core.h"

#include "base/io.h"
#include "base/utf8.h"

#include <ctype.h>
#include <sys/utsname.h>

#define SELINUX_FOLDER "/sys/fs/selinux"

typedef struct Distribution {
    const char *id, *name, *family;
} Distribution;

static const Distribution distributions[] = {
    {"debian", "Debian", "Debian"},       {"ubuntu", "Ubuntu", "Debian"},
    {"devuan", "Devuan", "Debian"},       {"linuxmint", "Linuxmint", "Debian"},
    {"rhel", "RedHat", "RedHat"},         {"centos", "CentOS", "RedHat"},
    {"fedora", "Fedora", "RedHat"},       {"rocky", "Rocky", "RedHat"},
    {"almalinux", "AlmaLinux", "RedHat"}, {"ol", "OracleLinux", "RedHat"},
    {"amzn", "Amazon", "RedHat"},         {"sles", "SLES", "Suse"},
    {"suse", "openSUSE", "Suse"},         {"arch", "Archlinux", "Archlinux"},
    {"gentoo", "Gentoo", "Gentoo"},
};

static const Distribution *find_distribution(Str ids)
{
    for (Str id; str_next_word(&ids, &id);)
        for (size_t i = 0; i < COUNT_OF(distributions); i++)
            if (str_is(id, distributions[i].id))
                return &distributions[i];
    return NULL;
}

static Distribution identify(Run *run, Str release)
{
    const Distribution *known = find_distribution(fact_field(release, "ID", '='));
    if (known)
        return *known;
    const Distribution *like = find_distribution(fact_field(release, "ID_LIKE", '='));
    Str names = fact_field(release, "NAME", '='), first = STR("Linux");
    str_next_word(&names, &first);
    const char *name = str_c(run, first);
    return (Distribution){"", name, like ? like->family : name};
}

/* These families keep the point release in a file of their own. */
static Str full_version(Run *run, Distribution distribution, Str release)
{
    Str version = STR(""), rest;
    if (str_is(str_from(distribution.id), "debian"))
        version = fact_read(run, "/etc/debian_version");
    else if (str_cut(fact_read(run, "/etc/redhat-release"), STR(" release "), &(Str){0}, &rest))
        str_next_word(&rest, &version);
    return version.len > 0 ? version : fact_field(release, "VERSION_ID", '=');
}

static void set_release(const Gathering *gathering, Distribution distribution, Str full)
{
    Run *run = gathering->run;
    Str major = full, minor = STR(""), rest;
    if (!str_is(str_from(distribution.id), "ubuntu") && str_cut(full, STR("."), &major, &rest))
        str_cut(rest, STR("."), &minor, &rest);
    fact_set(run, gathering->facts, "os.release.full", "operatingsystemrelease", fact_text(full));
    fact_set(run, gathering->facts, "os.release.major", "operatingsystemmajrelease", fact_text(major));
    fact_set(run, gathering->facts, "os.release.minor", NULL, fact_text(minor));
    fact_set(run, gathering->facts, "os.distro.release.full", "lsbdistrelease", fact_text(full));
    fact_set(run, gathering->facts, "os.distro.release.major", "lsbmajdistrelease", fact_text(major));
    fact_set(run, gathering->facts, "os.distro.release.minor", "lsbminordistrelease", fact_text(minor));
}

static void set_selinux(const Gathering *gathering)
{
    Run *run = gathering->run;
    Str config = io_exists(SELINUX_FOLDER "/enforce") ? fact_read(run, "/etc/selinux/config") : STR("");
    fact_set(run, gathering->facts, "os.selinux.enabled", "selinux", value_boolean(config.len > 0));
    if (config.len == 0)
        return;
    bool enforced = str_is(fact_read(run, SELINUX_FOLDER "/enforce"), "1");
    fact_set(run, gathering->facts, "os.selinux.config_mode", "selinux_config_mode",
             fact_text(fact_field(config, "SELINUX", '=')));
    fact_set(run, gathering->facts, "os.selinux.config_policy", "selinux_config_policy",
             fact_text(fact_field(config, "SELINUXTYPE", '=')));
    fact_set(run, gathering->facts, "os.selinux.current_mode", "selinux_current_mode",
             value_text(enforced ? "enforcing" : "permissive"));
    fact_set(run, gathering->facts, "os.selinux.enforced", "selinux_enforced", value_boolean(enforced));
    fact_set(run, gathering->facts, "os.selinux.policy_version", "selinux_policyversion",
             fact_text(fact_read(run, SELINUX_FOLDER "/policyvers")));
}

static Str architecture(Str machine, Distribution distribution)
{
    bool debian_names =
        str_is(str_from(distribution.family), "Debian") || str_is(str_from(distribution.id), "gentoo");
    if (debian_names && str_is(machine, "x86_64"))
        return STR("amd64");
    return str_starts_with(machine, STR("i")) && str_ends_with(machine, STR("86")) ? STR("i386") : machine;
}

void facts_resolve_os(const Gathering *gathering)
{
    Run *run = gathering->run;
    Hash *facts = gathering->facts;
    struct utsname *system = NEW(run, struct utsname);
    uname(system);
    Str release =
        fact_read(run, "%s", io_exists("/etc/os-release") ? "/etc/os-release" : "/usr/lib/os-release");
    Distribution distribution = identify(run, release);

    fact_set(run, facts, "os.architecture", "architecture",
             value_string(architecture(str_from(system->machine), distribution)));
    fact_set(run, facts, "os.distro.codename", "lsbdistcodename",
             fact_text(fact_field(release, "VERSION_CODENAME", '=')));
    fact_set(run, facts, "os.distro.description", "lsbdistdescription",
             fact_text(fact_field(release, "PRETTY_NAME", '=')));
    fact_set(run, facts, "os.distro.id", "lsbdistid", value_text(distribution.name));
    fact_set(run, facts, "os.family", "osfamily", value_text(distribution.family));
    fact_set(run, facts, "os.hardware", "hardwaremodel", value_text(system->machine));
    fact_set(run, facts, "os.name", "operatingsystem", value_text(distribution.name));
    set_release(gathering, distribution, full_version(run, distribution, release));
    set_selinux(gathering);
}

/* The first `parts` numbers of "6.1.0-18-amd64". */
static Str leading_version(Str release, size_t parts)
{
    size_t end = 0;
    while (end < release.len &&
           (isdigit((unsigned char)release.ptr[end]) || (release.ptr[end] == '.' && --parts > 0)))
        end++;
    return str_slice(release, 0, end);
}

static Str list_filesystems(Run *run)
{
    StrList names = {0};
    for (Str rest = fact_read(run, "/proc/filesystems"), line; str_next_line(&rest, &line);)
        if (!str_starts_with(line, STR("nodev")) && !str_is(str_trim(line), "fuseblk"))
            vec_push(run, &names, str_trim(line));
    str_list_sort(&names);
    return str_join(run, &names, STR(","));
}

void facts_resolve_kernel(const Gathering *gathering)
{
    Run *run = gathering->run;
    Hash *facts = gathering->facts;
    struct utsname *system = NEW(run, struct utsname);
    uname(system);
    Str release = str_from(system->release);
    fact_set(run, facts, "kernel", NULL, value_text(system->sysname));
    fact_set(run, facts, "kernelrelease", NULL, value_string(release));
    fact_set(run, facts, "kernelversion", NULL, fact_text(leading_version(release, 3)));
    fact_set(run, facts, "kernelmajversion", NULL, fact_text(leading_version(release, 2)));
    fact_set(run, facts, "fips_enabled", NULL,
             value_boolean(str_is(fact_read(run, "/proc/sys/crypto/fips_enabled"), "1")));
    fact_set(run, facts, "filesystems", NULL, fact_text(list_filesystems(run)));
}

/* StarlingX patches these into Facter, and no module provides them. */
void facts_resolve_platform(const Gathering *gathering)
{
    static const char *const subfunctions[] = {"controller", "worker", "storage", "lowlatency"};
    Run *run = gathering->run;
    const char *path =
        gathering->options->platform_conf ? gathering->options->platform_conf : FACTS_PLATFORM_CONF;
    if (!io_exists(path))
        return;
    Str config = utf8_skip_bom(fact_read(run, "%s", path));
    Str subfunction = fact_field(config, "subfunction", '=');
    fact_set(run, gathering->facts, "personality", NULL, fact_text(fact_field(config, "nodetype", '=')));
    fact_set(run, gathering->facts, "subfunction", NULL, fact_text(subfunction));
    for (size_t i = 0; i < COUNT_OF(subfunctions); i++)
        fact_set(run, gathering->facts, text_format(run, "is_%s_subfunction", subfunctions[i]), NULL,
                 value_boolean(str_contains(subfunction, str_from(subfunctions[i]))));
}
