#include "reference/type_entries.h"

#include "base/macro.h"

#define SELINUX "seluser selrole seltype selrange selinux_ignore_defaults"
#define SEE_CONCAT "[Files](files.md), and [joining data](types-and-modules.md#joining-data-with-concat)"

const TypeEntry type_entries[] = {
    {
        .type = "file",
        .task = "Write a file, or make a directory or a link",
        .example = "- file: { title: /etc/app, ensure: directory, mode: 0755 }\n"
                   "- file:\n"
                   "    title: /etc/app/app.conf\n"
                   "    content: \"port = 8443\\n\"\n"
                   "    owner: root\n"
                   "    mode: 0640\n"
                   "- file: { title: /etc/app.conf, ensure: link, target: app/app.conf }\n",
        .see = "[Files](files.md)",
        .inert = SELINUX,
    },
    {
        .type = "package",
        .task = "Install, upgrade or remove a package",
        .example = "- package: { title: nginx }\n"
                   "- package: { title: postgresql, ensure: \"15*\", mark: hold }\n"
                   "- package: { title: telnetd, ensure: purged }\n",
        .see = "[Packages](packages.md)",
    },
    {
        .type = "service",
        .task = "Keep a service running, and restart it after a change",
        .example = "- file:\n"
                   "    title: /etc/nginx/conf.d/tokens.conf\n"
                   "    content: \"server_tokens off;\\n\"\n"
                   "    notify: Service[nginx]\n"
                   "- service: { title: nginx, ensure: running, enable: true }\n",
        .see = "[Services](services.md)",
    },
    {
        .type = "exec",
        .task = "Run a command",
        .example = "- exec:\n"
                   "    title: unpack the application\n"
                   "    command: tar -xf /srv/app.tar.gz -C /opt\n"
                   "    creates: /opt/app\n"
                   "- exec:\n"
                   "    title: ask the architecture\n"
                   "    command: dpkg --print-architecture\n"
                   "    read_only: true\n"
                   "    register: arch\n"
                   "- file: { title: /opt/app/arch, content: \"%{registered.arch.stdout}\\n\" }\n",
        .see = "[How commands run](commands.md), and [using their output](commands.md#using-the-output)",
    },
    {
        .type = "user",
        .task = "Manage an account",
        .example = "- user:\n"
                   "    title: ann\n"
                   "    comment: Ann Example\n"
                   "    groups: [adm, sudo]\n"
                   "    shell: /bin/bash\n"
                   "    managehome: true\n",
        .see = "[Users, groups and cron jobs](accounts.md)",
        .inert = "forcelocal provider",
    },
    {
        .type = "group",
        .task = "Manage a group",
        .example = "- group: { title: deploy, gid: 900 }\n"
                   "- user: { title: deploy, gid: deploy, system: true }\n",
        .see = "[Users, groups and cron jobs](accounts.md)",
        .inert = "forcelocal provider",
    },
    {
        .type = "ssh_authorized_key",
        .task = "Let a user log in with an SSH key",
        .example = "- ssh_authorized_key:\n"
                   "    title: ann@laptop\n"
                   "    user: ann\n"
                   "    type: ssh-ed25519\n"
                   "    key: AAAAC3Nza      # the second field of the .pub file\n",
        .see = "[SSH keys](ssh-keys.md)",
    },
    {
        .type = "cron",
        .task = "Run a job at set times",
        .example = "- cron:\n"
                   "    title: trim file systems\n"
                   "    command: [/sbin/fstrim, --all]\n"
                   "    weekday: Sunday\n"
                   "    hour: 3\n"
                   "    minute: 30\n",
        .see = "[Cron jobs](accounts.md#cron-jobs)",
        .inert = "provider",
    },
    {
        .type = "file_line",
        .task = "Change one line of a file",
        .example = "- file_line:\n"
                   "    title: no root login\n"
                   "    path: /etc/ssh/sshd_config\n"
                   "    match: \"^#?PermitRootLogin \"\n"
                   "    line: PermitRootLogin no\n",
        .see = "[Lines](editing.md#lines)",
    },
    {
        .type = "ini_setting",
        .task = "Change one key of an INI file",
        .example = "- ini_setting:\n"
                   "    title: journal size\n"
                   "    path: /etc/systemd/journald.conf\n"
                   "    section: Journal\n"
                   "    setting: SystemMaxUse\n"
                   "    value: 500M\n",
        .see = "[INI files](editing.md#ini-files)",
    },
    {
        .type = "yaml_setting",
        .task = "Change one key of a YAML file",
        .example = "- yaml_setting:\n"
                   "    title: application port\n"
                   "    path: /etc/app.yaml\n"
                   "    key: server.port\n"
                   "    value: 8443\n",
        .see = "[YAML and JSON files](editing.md#yaml-and-json-files)",
    },
    {
        .type = "json_setting",
        .task = "Change one key of a JSON file",
        .example = "- json_setting:\n"
                   "    title: size of container logs\n"
                   "    path: /etc/docker/daemon.json\n"
                   "    key: log-opts.max-size\n"
                   "    value: 10m\n",
        .see = "[YAML and JSON files](editing.md#yaml-and-json-files)",
    },
    {
        .type = "augeas",
        .task = "Edit a file in another format by its structure",
        .example = "- augeas:\n"
                   "    title: no password login\n"
                   "    incl: /etc/ssh/sshd_config\n"
                   "    lens: Sshd.lns\n"
                   "    changes: [set PasswordAuthentication no]\n",
        .see = "[Editing files with Augeas](augeas.md)",
    },
    {
        .type = "concat",
        .task = "Build a file from parts that several classes give",
        .example = "- concat: { title: /etc/motd, ensure_newline: true }\n"
                   "- concat::fragment:\n"
                   "    title: greeting\n"
                   "    target: /etc/motd\n"
                   "    content: Welcome\n",
        .see = SEE_CONCAT,
        .inert = SELINUX,
    },
    {
        .type = "concat::fragment",
        .task = "Add a part to such a file",
        .example = "- concat: { title: /etc/app/allowed, order: numeric }\n"
                   "- concat::fragment:\n"
                   "    title: office network\n"
                   "    target: /etc/app/allowed\n"
                   "    order: 20\n"
                   "    content: \"192.0.2.0/24\\n\"\n",
        .see = SEE_CONCAT,
    },
    {
        .type = "host",
        .task = "Add a name to `/etc/hosts`",
        .example = "- host: { title: db.example.org, ip: 192.0.2.7, host_aliases: [db] }\n",
        .see = "[Hosts](editing.md#hosts)",
    },
    {
        .type = "sshkey",
        .task = "Trust another host's SSH key",
        .example = "- sshkey:\n"
                   "    title: git.example.org\n"
                   "    type: ssh-ed25519\n"
                   "    key: AAAAC3Nzb      # the third field of ssh-keyscan's line\n",
        .see = "[SSH keys](ssh-keys.md)",
    },
    {
        .type = "mount",
        .task = "Mount a file system, now and at boot",
        .example = "- file: { title: /srv/data, ensure: directory }\n"
                   "- mount:\n"
                   "    title: /srv/data\n"
                   "    ensure: mounted\n"
                   "    device: LABEL=data\n"
                   "    fstype: ext4\n"
                   "    options: noatime,nodev\n",
        .see = "[Mounts](mounts.md)",
        .inert = "provider",
    },
    {
        .type = "tidy",
        .task = "Remove old or large files",
        .example = "- tidy:\n"
                   "    title: /var/log/app\n"
                   "    recurse: 1\n"
                   "    matches: \"*.gz\"\n"
                   "    age: 4w\n"
                   "    type: mtime\n",
        .see = "[Files](files.md)",
    },
    {
        .type = "resources",
        .task = "Remove the hosts, users or other things that no step manages",
        .example = "- sshkey: { title: git.example.org, type: ssh-ed25519, key: AAAAC3Nzb }\n"
                   "- resources: { title: sshkey, purge: true }    # removes all others\n",
        .see = "[Files](files.md)",
    },
    {
        .type = "schedule",
        .task = "Take a step only at certain times",
        .example = "- schedule: { title: nightly, range: \"2 - 4\", period: daily }\n"
                   "- exec:\n"
                   "    title: update the package lists\n"
                   "    command: apt-get update\n"
                   "    schedule: nightly\n",
        .see = "[Schedules](schedules.md)",
    },
    {
        .type = "filebucket",
        .task = "Keep copies of the files that a run replaces",
        .example = "- filebucket: { title: main, path: /var/backups/bucket }\n"
                   "- file: { title: /etc/motd, content: \"Welcome\\n\", backup: main }\n",
        .see = "[Backups](files.md#backups)",
        .inert = "server port",
    },
    {
        .type = "notify",
        .task = "Log a message",
        .example = "- notify: { title: kernel, message: \"Running %{facts.kernelrelease}\" }\n",
        .see = "[A run's output](applying.md#output)",
    },
    {
        .type = "anchor",
        .task = "Give other steps a point to come before or after",
        .example = "- package: { title: postgresql }\n"
                   "- anchor: { title: database installed }\n"
                   "- service: { title: app, require: \"Anchor[database installed]\" }\n",
        .see = "[The order of steps](applying.md#order)",
    },
    {
        .type = "concat_file",
        .task = "Build a file from parts, as Puppet's concat module does",
        .example = "- concat_file: { title: /etc/app/ports.json, format: json }\n"
                   "- concat_fragment:\n"
                   "    title: web ports\n"
                   "    target: /etc/app/ports.json\n"
                   "    content: '{\"ports\": [80, 443]}'\n",
        .see = SEE_CONCAT,
        .inert = SELINUX,
    },
    {
        .type = "concat_fragment",
        .task = "Add a part to a `concat_file`",
        .example = "- concat_file: { title: /etc/issue.net, ensure_newline: true }\n"
                   "- concat_fragment:\n"
                   "    title: warning\n"
                   "    target: /etc/issue.net\n"
                   "    content: Authorised use only\n",
        .see = SEE_CONCAT,
    },
};
const size_t n_type_entries = COUNT_OF(type_entries);

const TypeEntry metaparameters_entry = {
    .type = "Metaparameters",
    .task = "Order steps, refresh one after another changes, or tag them",
    .example = "- file: { title: /etc/sysctl.d/swap.conf, content: \"vm.swappiness=10\\n\" }\n"
               "- exec:\n"
               "    title: load kernel settings\n"
               "    command: sysctl --system\n"
               "    refreshonly: true\n"
               "    subscribe: File[/etc/sysctl.d/swap.conf]\n"
               "    tag: kernel\n",
    .see = "[The order of steps](applying.md#order), and [refreshes](applying.md#refresh)",
};
