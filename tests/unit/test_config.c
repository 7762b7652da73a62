/* agent.conf: its keys, its defaults, and what libconfig would misread. */
#include "base/buf.h"
#include "base/io.h"
#include "base/path.h"
#include "config/config.h"
#include "unit.h"

#include <fcntl.h>
#include <unistd.h>

static int parse(Run *run, Str text, const Config **ret_config)
{
    Source *source = NEW(run, Source);
    *source = (Source){"/etc/site/agent.conf", text};
    return config_parse(run, source, CONFIG_FOR_SYSTEM, ret_config);
}

static const Config *parsed(Run *run, const char *text)
{
    const Config *config = NULL;
    assert_succeeds(run, parse(run, str_from(text), &config));
    return config;
}

static void write_file(Run *run, const char *path, Str content)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    assert_succeeds(run, io_write_all(run, fd, content));
}

static void test_defaults(UNUSED void **unused)
{
    AUTO_RUN Run run = {0};
    const Config *config = parsed(&run, "");
    assert_string_equal(config->paths.state, "/var/lib/manifest-agent");
    assert_string_equal(config->paths.log, "/var/log/manifest-agent");
    assert_string_equal(config->socket.path, "/run/manifest-agent/agent.sock");
    assert_non_null(config->host.name);
    assert_false(config->puppet_fallback);
    assert_string_equal(parsed(&run, "paths = { state = \"/srv/state\"; };")->paths.log, "/srv/state/log");
}

static void test_values(UNUSED void **unused)
{
    AUTO_RUN Run run = {0};
    const Config *config = parsed(&run, "host = { name = \"n\xc3\xb8"
                                        "de\"; labels = [\"zone=a\", \"x=\",]; };\n"
                                        "paths = { hieradata = \"../data/\"; modules = (\"m\", \"/n\"); };\n"
                                        "journal = { max_size = \"5G\"; }; puppet_fallback = true;\n"
                                        "classes = ( { name = \"::A::b\"; sandbox = \"mine\"; }, );\n"
                                        "sandboxes = ( { name = \"mine\"; deny = [\"chroot\"]; } );\n"
                                        "alarms = { command = [\"a\", \"/* \\\" @include ,]\"]; };");
    assert_string_equal(config->host.name, "n\xc3\xb8"
                                           "de");
    assert_str(&run, str_join(&run, &config->host.labels, STR(" ")), "zone=a x=");
    assert_string_equal(config->paths.hieradata, "/etc/data");
    assert_string_equal(config->paths.modules.items[0], "/etc/site/m");
    assert_int_equal(config->journal.max_size, 5120 * MIB);
    assert_true(config->puppet_fallback);
    assert_string_equal(config_class_sandbox(config, STR("a::b")), "mine");
    assert_null(config_class_sandbox(config, STR("a")));
    assert_string_equal(config->alarms.command.items[1], "/* \" @include ,]");
}

static void test_files_as_people_save_them(UNUSED void **unused)
{
    static const char *const texts[] = {
        "# one\nhost = { name = \"a\"; };\n",     "\xEF\xBB\xBFhost = { name = \"a\"; };",
        "# one\r\nhost = { name = \"a\"; };\r\n", "# one\rhost = { name = \"a\"; };\r",
        "host = { name = \"a\"; }; # it's last",  "// caf\xe9\n\thost : {\n\tname = \"a\"\n}",
    };
    AUTO_RUN Run run = {0};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_string_equal(parsed(&run, texts[i])->host.name, "a");
}

static void test_faults_are_named_with_their_place(UNUSED void **unused)
{
    static const char *const cases[][2] = {
        {"\nhots = {};", "agent.conf:2: unknown key 'hots'; did you mean 'host'?"},
        {"paths = {\n hiera_data = \"x\"; };",
         ":2: unknown key 'paths.hiera_data'; did you mean 'hieradata'?"},
        {"hieradata = \"x\";", "did you mean 'paths.hieradata'?"},
        {"host = \"a\";", "'host' must be a group"},
        {"host = { name = 7; };", "'host.name' must be text"},
        {"host = { name = \"\"; };", "'host.name' is empty"},
        {"host = { name = \"../x\"; };", "host.name: '../x' is not a name"},
        {"host = { name = \"caf\xe9\"; };", "UTF-8"},
        {"host = { name = \"a\\x00b\"; };", "NUL"},
        {"host = { labels = [\"zone\"]; };", "key=value"},
        {"host = { personalities = \"worker\"; };", "must be a list"},
        {"puppet_fallback = \"true\";", "true or false"},
        {"history = { runs = 0; };", "from 1 to"},
        {"history = { runs = 5000000000; };", ":1:20: this number is too large"},
        {"history = { runs = 0644; };", "cannot start with 0"},
        {"journal = { max_size = 64M; };", "a size in quotes"},
        {"journal = { max_size = \"9999999999T\"; };", "a size in quotes"},
        {"a = 1;\n/* open\nhost = {};", ":2:1: this comment is never closed"},
        {"host = {};\n\" paths = {};", ":2:1: this string is not closed"},
        {"host = {\n name = \"a\";\n", ":1:8: this bracket is never closed"},
        {"host = { name \"a\"; };", ":1:15: a string cannot stand here"},
        {"host = { name = \"a\", \"uuid\" = \"b\"; };", "a string cannot stand here"},
        {"@include \"/etc\"", "@include is not supported"},
        {"host = { name = 'a'; };", "double quotes"},
        {"host = { name = \xe2\x80\x9c"
         "a\xe2\x80\x9d; };",
         "typographic quote"},
        {"a = (((((((((((((((((1)))))))))))))))));", "nested too deeply"},
        {"host = {};\nhost = {};", ":2: duplicate"},
        {"host = {};\npaths = { state = /x; };", ":2:19: a value is text in double quotes"},
        {"host = { name = a; };", "a value is text in double quotes"},
        {"host = { personalities = [\"a\" \"b\"]; };", ":1:31: a ',' is missing"},
        {"paths.state = \"x\";", "a key cannot hold a dot"},
        {"[paths]\nstate = \"x\"", "a bracket cannot stand here"},
        {"classes = [ { name = \"a\"; } ];", "written in ( )"},
        {"host = {};\npaths = { state = ; };", ":2: syntax error"},
        {"classes = ( { name = \"a\"; } );", "'classes[0]' needs 'sandbox'"},
        {"classes = (\n{ name = \"a\"; sandbox = \"strikt\"; } );", "agent.conf:2: "},
        {"classes = ({name = \"a\"; sandbox = \"strict\"}, {name = \"A\"; sandbox = \"strict\"});", "twice"},
        {"sandboxes = ( { name = \"a\"; }, { name = \"a\"; } );", "twice"},
        {"sandboxes = ( { name = \"a\"; deny = [\"no_such_call\"]; } );", "no_such_call"},
    };
    AUTO_RUN Run run = {0};
    const Config *config;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails(&run, parse(&run, str_from(cases[i][0]), &config), cases[i][1]);
    assert_fails(&run, parse(&run, STR("\xff\xfeh\0o\0"), &config), "UTF-16");
}

static void test_files_that_cannot_be_read(UNUSED void **unused)
{
    AUTO_RUN Run run = {0};
    const Config *config;
    Buf large = {.run = &run};
    buf_add_repeated(&large, ' ', CONFIG_SIZE_MAX + 1);
    write_file(&run, "large.conf", buf_str(&large));
    assert_fails(&run, config_load(&run, "large.conf", CONFIG_FOR_CALLER, &config), "larger than the limit");
    assert_fails(&run, config_load(&run, "missing.conf", CONFIG_FOR_CALLER, &config), "No such file");
    assert_fails(&run, config_load(&run, ".", CONFIG_FOR_CALLER, &config), "Is a directory");
}

static void test_identity_comes_from_platform_conf(UNUSED void **unused)
{
    AUTO_RUN Run run = {0};
    write_file(
        &run, "platform.conf",
        STR("nodetype=controller\r\nINSTALL_UUID=no\r\nUUID=\"abc\"\r\nsubfunction=controller, worker"));
    const char *paths =
        text_format(&run, "paths = { platform_conf = \"%s\"; };", path_absolute(&run, "platform.conf"));
    const HostConfig *host = &parsed(&run, paths)->host;
    assert_string_equal(host->uuid, "abc");
    assert_str(&run, str_join(&run, &host->personalities, STR("+")), "controller+worker");

    host = &parsed(&run, text_format(&run, "%s host = { personalities = [\"storage\"]; };", paths))->host;
    assert_string_equal(host->uuid, "abc");
    assert_str(&run, str_join(&run, &host->personalities, STR("+")), "storage");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_defaults),
        cmocka_unit_test(test_values),
        cmocka_unit_test(test_files_as_people_save_them),
        cmocka_unit_test(test_faults_are_named_with_their_place),
        cmocka_unit_test(test_files_that_cannot_be_read),
        cmocka_unit_test(test_identity_comes_from_platform_conf),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
