#include "apply/run_settings.h"
#include "base/log.h"
#include "sys/shell.h"

#include <errno.h>
#include <stdlib.h>

int run_settings_load(Run *run, const Config *config, const Request *request, PuppetConf *ret_conf)
{
    SiteOptions options = request->site;
    options.only_classes = !request_source(request, config);
    if (options.only_classes && (!options.settings || options.settings->count == 0))
        return 0;
    return site_load_conf(run, config, &options, ret_conf) < 0 ? -1 : 1;
}

static void fill_tags(Run *run, const PuppetConf *conf, const char *setting, StrList *tags)
{
    StrList fields = str_split(run, str_from(puppet_conf_text(run, conf->values, setting)), STR(","));
    if (tags->count)
        return;
    FOR_EACH (field, &fields)
        if (str_trim(*field).len)
            vec_push(run, tags, str_copy(run, str_trim(*field)));
}

int run_settings_follow(Run *run, const PuppetConf *conf, Request *request)
{
    const char *path = puppet_conf_text(run, conf->values, "path");
    if (puppet_conf_is_on(conf->values, "noop") && !request->dry_run)
        return error_set(run, NO_POS, "%s sets noop, so nothing was applied", conf->path);
    if (path && strcmp(path, "none") != 0 &&
        setenv("PATH", text_format(run, "%s:/usr/sbin:/sbin", path), true) < 0)
        return error_errno(run, errno, "cannot set the PATH");
    fill_tags(run, conf, "tags", &request->tags);
    fill_tags(run, conf, "skip_tags", &request->skip_tags);
    return 0;
}

int run_settings_call(Run *run, const PuppetConf *conf, const char *setting, bool is_dry)
{
    const char *text = puppet_conf_text(run, conf->values, setting);
    Command command = {.progress = setting};
    if (!text)
        return 0;
    if (is_dry) {
        log_notice(run, "Would run the %s: %s", setting, text);
        return 0;
    }
    if (shell_prepare(run, (Shell){0}, str_from(text), &command) < 0 || spawn_check(run, &command, NULL) < 0)
        return error_wrap(run, NO_POS, "the %s failed", setting);
    return 0;
}
