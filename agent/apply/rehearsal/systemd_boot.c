/* systemd boots into a target that wants nothing. The stages of an ordinary boot are then started without
 * their dependencies. A service that needs a stage finds it reached, and systemd starts nothing on behalf of
 * a unit that is already active. So the host's links stay as they are, and `is-enabled` tells the truth. */
#include "apply/rehearsal/systemd_boot.h"

#include "base/io.h"
#include "base/path.h"
#include "types/command.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <ftw.h>
#include <glob.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#define STATE_FOLDER "/run/systemd"
/* It overrides every other folder of units, and outlasts a reload. */
#define UNIT_FOLDER STATE_FOLDER "/system.control"
#define JOURNAL_FOLDER "/run/log/journal"
#define BOOT_TARGET "agent-rehearsal.target"
/* More than systemd's own limit for a start, which a oneshot service lacks. */
#define COMMAND_TIMEOUT_MS 120000

static const char *const stages[] = {
    "basic.target",    "cryptsetup.target", "getty.target",       "graphical.target",
    "local-fs.target", "multi-user.target", "network.target",     "network-online.target",
    "paths.target",    "remote-fs.target",  "slices.target",      "sockets.target",
    "swap.target",     "sysinit.target",    "time-set.target",    "time-sync.target",
    "timers.target",   "nss-lookup.target", "network-pre.target", "nss-user-lookup.target",
};

/* For a unit that names one of these, and not network-online.target. */
static const char *const network_waiters[] = {
    "systemd-networkd-wait-online.service",
    "NetworkManager-wait-online.service",
    "ifupdown-wait-online.service",
};

/* What STATE_FOLDER holds beside state: settings, and what tells of the host's network. */
static const char *const settings[] = {"system",  "system.attached", "user",     "*-generators", "*-preset",
                                       "network", "*.conf",          "*.conf.d", "resolve",      "netif"};
/* State that stays: the definitions of the host's units, and the sockets at which clients wait. */
static const char *const kept_state[] = {"system.control", "transient", "private", "journal"};

static const char *const other_state[] = {
    JOURNAL_FOLDER,           "/run/credentials",           "/run/mount",
    "/tmp/systemd-private-*", "/var/tmp/systemd-private-*", "/var/lib/systemd/timers",
    "/var/log/journal/*",
};

static bool matches(const char *text, const char *const *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (fnmatch(patterns[i], text, FNM_PATHNAME | FNM_LEADING_DIR) == 0)
            return true;
    return false;
}

bool systemd_boot_has_stage(const char *unit)
{
    return matches(unit, stages, COUNT_OF(stages));
}

bool systemd_boot_owns(const char *path)
{
    if (str_starts_with(str_from(path), STR(STATE_FOLDER "/")))
        return !matches(path + strlen(STATE_FOLDER "/"), settings, COUNT_OF(settings));
    return matches(path, other_state, COUNT_OF(other_state));
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int kind,
                        UNUSED struct FTW *place)
{
    remove(path);
    return 0;
}

static void remove_tree(const char *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static int clear_state(Run *run)
{
    StrList names;
    TRY(io_list_directory(run, AT_FDCWD, STATE_FOLDER, &names));
    FOR_EACH (name, &names) {
        const char *path = path_join(run, STATE_FOLDER, name->ptr);
        if (systemd_boot_owns(path) && !matches(name->ptr, kept_state, COUNT_OF(kept_state)))
            remove_tree(path);
    }
    /* Without the first of these the journal stays in JOURNAL_FOLDER, and copies none of the host's files. */
    remove_tree(STATE_FOLDER "/journal/flushed");
    remove_tree(STATE_FOLDER "/journal/streams");
    remove_tree(JOURNAL_FOLDER);
    remove_tree("/run/credentials");
    return 0;
}

static int write_unit_file(Run *run, const char *name, const char *text)
{
    const char *path = path_join(run, UNIT_FOLDER, name);
    TRY(io_make_directories(run, str_c(run, path_parent(str_from(path))), 0755));
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    return fd < 0 ? error_errno(run, errno, "cannot write '%s'", path)
                  : io_write_all(run, fd, str_from(text));
}

static int amend_units(Run *run, const char *const *units, size_t count, const char *text)
{
    for (size_t i = 0; i < count; i++)
        TRY(write_unit_file(run, text_format(run, "%s.d/zz-agent-rehearsal.conf", units[i]), text));
    return 0;
}

static const char *find_program(void)
{
    return io_exists("/usr/lib/systemd/systemd") ? "/usr/lib/systemd/systemd" : "/lib/systemd/systemd";
}

/* Some settings give a service a /proc of its own, which the kernel refuses in the view. A newer
 * systemd then makes do with the view's. One up to version 247 fails the service, so it is spared those
 * settings. */
static int spare_new_proc(Run *run)
{
    glob_t libraries;
    bool is_old = glob("/lib/systemd/libsystemd-shared-24[0-7].so", 0, NULL, &libraries) == 0;
    globfree(&libraries);
    if (!is_old)
        return 0;
    return amend_units(run, (const char *[]){"service"}, 1,
                       "[Service]\nProtectProc=default\nProcSubset=all\nProtectKernelTunables=no\n"
                       "ProtectControlGroups=no\n");
}

int systemd_boot_prepare(Run *run)
{
    if (access(find_program(), X_OK) < 0)
        return error_errno(run, errno, "cannot run '%s'", find_program());
    umask(022);
    /* In a container, systemd leaves this to whoever starts it. It reaches no mount of the host. */
    if (mount(NULL, "/", NULL, MS_REC | MS_SHARED, NULL) < 0)
        return error_errno(run, errno, "cannot share the view's mounts with its services");
    TRY(clear_state(run));
    TRY(spare_new_proc(run));
    TRY(write_unit_file(run, BOOT_TARGET, "[Unit]\nDefaultDependencies=no\n"));
    TRY(amend_units(run, stages, COUNT_OF(stages), "[Unit]\nRefuseManualStart=no\nStopWhenUnneeded=no\n"));
    return amend_units(run, network_waiters, COUNT_OF(network_waiters),
                       "[Unit]\nDefaultDependencies=no\n[Service]\nExecStart=\nExecStart=/bin/true\n");
}

int systemd_boot_exec(Run *run)
{
    const char *program = find_program();
    /* A first boot would enable units by their presets. */
    const char *const argv[] = {program, text_format(run, "--unit=%s", BOOT_TARGET), "--log-target=journal",
                                "systemd.condition-first-boot=no", NULL};
    const char *const environment[] = {"container=agent-rehearsal", NULL};
    execve(program, (char *const *)argv, (char *const *)environment);
    return error_errno(run, errno, "cannot run '%s'", program);
}

Command systemd_boot_command(Run *run, TextList argv)
{
    Command command = {0};
    command_set_tool(run, &command, argv);
    command.timeout_ms = COMMAND_TIMEOUT_MS;
    return command;
}

/* A host may lack some of the units, or have masked them. A step that needs one then fails, as it would
 * there. */
static int start_those_there(Run *run, TextList argv)
{
    Command command = systemd_boot_command(run, argv);
    CommandResult result;
    return command_ask(run, &command, &result);
}

int systemd_boot_finish(Run *run, const char *host_name)
{
    TextList argv = ARGV(run, "systemctl", "start", "--job-mode=ignore-dependencies");
    for (size_t i = 0; i < COUNT_OF(stages); i++)
        vec_push(run, &argv, stages[i]);
    TRY(start_those_there(run, argv));
    TRY(start_those_there(run, ARGV(run, "systemctl", "start", "systemd-journald-dev-log.socket",
                                    "systemd-journald.service", "dbus.socket")));
    Command check = systemd_boot_command(run, ARGV(run, "systemctl", "is-active", BOOT_TARGET));
    TRY(spawn_check(run, &check, NULL));
    /* systemd has set the one in /etc/hostname. */
    if (sethostname(host_name, strlen(host_name)) < 0)
        return error_errno(run, errno, "cannot set the view's host name");
    return 0;
}
