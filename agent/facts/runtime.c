/* Who runs the agent, for how long the host has been up, its SSH keys, and the versions of its tools. */
#include "base/dialect.h"
#include "facts/core.h"

#include "lang/convert.h"
#include "sys/libaugeas.h"
#include "sys/spawn.h"

#include <grp.h>
#include <pwd.h>
#include <sha1.h>
#include <sha2.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define SECONDS_PER_MINUTE 60
#define MINUTES_PER_HOUR 60
#define HOURS_PER_DAY 24
#define RUBY_TIMEOUT_MS (60 * 1000L)

void facts_resolve_identity(const Gathering *gathering)
{
    Run *run = gathering->run;
    Hash *facts = gathering->facts;
    const struct group *group = getgrgid(getegid());
    fact_set(run, facts, "identity.gid", NULL, value_integer(getegid()));
    fact_set(run, facts, "identity.group", "gid",
             group ? value_string(str_copy(run, str_from(group->gr_name))) : UNDEF);
    fact_set(run, facts, "identity.privileged", NULL, value_boolean(geteuid() == 0));
    const struct passwd *user = getpwuid(geteuid());
    fact_set(run, facts, "identity.uid", NULL, value_integer(geteuid()));
    fact_set(run, facts, "identity.user", "id",
             user ? value_string(str_copy(run, str_from(user->pw_name))) : UNDEF);
    fact_set(run, facts, "path", NULL, fact_text(str_copy(run, str_from(getenv("PATH")))));
}

static void set_uptime(Run *run, Hash *facts)
{
    int64_t seconds = fact_number(fact_read(run, "/proc/uptime"));
    int64_t minutes = seconds / SECONDS_PER_MINUTE, hours = minutes / MINUTES_PER_HOUR,
            days = hours / HOURS_PER_DAY;
    Str text = days > 0 ? str_format(run, "%d day%s", (int)days, days == 1 ? "" : "s")
                        : str_format(run, "%d:%02d hours", (int)hours, (int)(minutes % MINUTES_PER_HOUR));
    fact_set(run, facts, "system_uptime.days", "uptime_days", value_integer(days));
    fact_set(run, facts, "system_uptime.hours", "uptime_hours", value_integer(hours));
    fact_set(run, facts, "system_uptime.seconds", "uptime_seconds", value_integer(seconds));
    fact_set(run, facts, "system_uptime.uptime", "uptime", value_string(text));
}

void facts_resolve_clock(const Gathering *gathering)
{
    static const char *const loads[] = {"load_averages.1m", "load_averages.5m", "load_averages.15m"};
    Run *run = gathering->run;
    set_uptime(run, gathering->facts);

    Str rest = fact_read(run, "/proc/loadavg"), word;
    for (size_t i = 0; i < COUNT_OF(loads) && str_next_word(&rest, &word); i++)
        fact_set(run, gathering->facts, loads[i], NULL, value_float(strtod(str_c(run, word), NULL)));

    struct tm local;
    if (localtime_r(&(time_t){time(NULL)}, &local))
        fact_set(run, gathering->facts, "timezone", NULL, fact_text(str_copy(run, str_from(local.tm_zone))));
}

/* As the records of DNS have them, where `number` stands for the algorithm. */
static void set_fingerprints(const Gathering *gathering, const char *algorithm, int number, Str key)
{
    Run *run = gathering->run;
    Str bytes;
    if (!convert_from_base64(run, key, &bytes) || bytes.len == 0)
        return;
    char text[SHA256_DIGEST_STRING_LENGTH];
    Str sha1 =
        str_format(run, "SSHFP %d 1 %s", number, SHA1Data((const uint8_t *)bytes.ptr, bytes.len, text));
    Str sha256 =
        str_format(run, "SSHFP %d 2 %s", number, SHA256Data((const uint8_t *)bytes.ptr, bytes.len, text));
    fact_set(run, gathering->facts, text_format(run, "ssh.%s.fingerprints.sha1", algorithm), NULL,
             value_string(sha1));
    fact_set(run, gathering->facts, text_format(run, "ssh.%s.fingerprints.sha256", algorithm), NULL,
             value_string(sha256));
    fact_set(run, gathering->facts, NULL, text_format(run, "sshfp_%s", algorithm),
             value_string(str_format(run, "%s\n%s", sha1.ptr, sha256.ptr)));
}

void facts_resolve_ssh(const Gathering *gathering)
{
    static const struct {
        const char *name;
        int number;
    } algorithms[] = {{"dsa", 2}, {"ecdsa", 3}, {"ed25519", 4}, {"rsa", 1}};
    Run *run = gathering->run;
    for (size_t i = 0; i < COUNT_OF(algorithms); i++) {
        const char *name = algorithms[i].name;
        Str rest = fact_read(run, "/etc/ssh/ssh_host_%s_key.pub", name), type, key;
        if (!str_next_word(&rest, &type) || !str_next_word(&rest, &key))
            continue;
        set_fingerprints(gathering, name, algorithms[i].number, key);
        fact_set(run, gathering->facts, text_format(run, "ssh.%s.key", name),
                 text_format(run, "ssh%skey", name), value_string(key));
        fact_set(run, gathering->facts, text_format(run, "ssh.%s.type", name), NULL, value_string(type));
    }
}

void facts_resolve_agent(const Gathering *gathering)
{
    Run *run = gathering->run;
    Hash *facts = gathering->facts;
    fact_set(run, facts, "puppetversion", "clientversion", value_text(dialect_of(run)->puppet));
    fact_set(run, facts, "facterversion", NULL, value_text(dialect_of(run)->facter));
    fact_set(run, facts, "clientcert", NULL, value_string(facts_certname(run, gathering->options)));
    fact_set(run, facts, "clientnoop", NULL, value_boolean(gathering->options->noop));
}

void facts_resolve_ruby(const Gathering *gathering)
{
    static const char *const parts[] = {"platform", "sitedir", "version"};
    Run *run = gathering->run;
    Command command = {.argv = ARGV(run, "ruby", "--disable-all", "-rrbconfig", "-e",
                                    "puts RUBY_PLATFORM, RbConfig::CONFIG['sitelibdir'], RUBY_VERSION"),
                       .capture = CAPTURE_STDOUT,
                       .timeout_ms = RUBY_TIMEOUT_MS};
    CommandResult result;
    if (spawn_check(run, &command, &result) < 0) {
        error_take(run);
        return;
    }
    Str line;
    for (size_t i = 0; i < COUNT_OF(parts) && str_next_line(&result.data, &line); i++)
        fact_set(run, gathering->facts, text_format(run, "ruby.%s", parts[i]),
                 text_format(run, "ruby%s", parts[i]), fact_text(line));
}

void facts_resolve_augeas(const Gathering *gathering)
{
    const LibAugeas *aug;
    if (libaugeas_load(gathering->run, &aug) < 0) {
        error_take(gathering->run);
        return;
    }
    augeas *tree = aug->init("/", NULL, AUG_NO_MODL_AUTOLOAD);
    const char *version;
    if (tree && aug->get(tree, "/augeas/version", &version) == 1)
        fact_set(gathering->run, gathering->facts, "augeas.version", "augeasversion",
                 fact_text(str_copy(gathering->run, str_from(version))));
    aug->close(tree);
}
