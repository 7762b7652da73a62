"""A `when` or `for_each` in which a variable lacks its `$`."""

PARAMETERS = {"role": {"default": "db"}, "roles": {"default": ["db"]}, "count": {"default": 2}}


def messages(report, kind):
    return "\n".join(finding["message"] for finding in report[kind])


def define_tests(site, tests, key="when"):
    steps = [{"notify": {"title": f"n{number}" + ("%{item}" if key == "for_each" else "")}, key: test}
             for number, test in enumerate(tests)]
    site.define("c", *steps, parameters=PARAMETERS)


def test_a_forgotten_dollar_is_an_error(site):
    wrong = ["role != 'db'", "'db' == role", "role == db", "role in ['db', 'web']", "'db' in roles", "$role in roles",
             "role =~ /db/", "role =~ String", "count > 1", "facts['kernel'] == 'Linux'", "kernel != 'Linux'",
             "empty(role)", "role.empty", "!(role == 'db')", "$count > 1 and role != 'db'", "roles[0] == $role",
             "role ? { 'db' => true, default => false }", "$role ? { 'db' => yes, default => no }", "rol != 'db'",
             "'$role' == 'db'", "$role == 'db' or 'web'", "$kernel = 'Linux'", "$roles.any |$r| { r == 'db' }",
             "this_host['personality'] == 'db'", "c::role != 'db'", "'db' in [role]", '"${role}"', "0"]
    define_tests(site, wrong)
    errors = site.json("check", "--class", "c", status=1)["errors"]
    assert len({error["line"] for error in errors}) == len(wrong), errors
    assert all("'when'" in error["message"] for error in errors), errors
    define_tests(site, ["roles", "split(role, ',')", "flatten(roles)", "roles.filter |$r| { $r != 'x' }"], "for_each")
    assert messages(site.json("check", "--class", "c", status=1), "errors").count("did you mean '$role") == 4


def test_words_that_are_meant_as_text_pass(site):
    define_tests(site, ["$role == db", "db == $role", "$role in [db, web]", "db in $roles", "$role =~ String",
                        "$facts[kernel] == 'Linux'", "$role != kernel", "defined(Class[c])", "defined(file)", "false",
                        "lookup(nothing, undef, undef, true)", "$role ? { db => true, default => false }",
                        "$roles.any |$r| { $r == db }", "!empty($role)", "versioncmp('1.0', '2') < 0"])
    assert site.run("check", "--class", "c").stderr == ""
    define_tests(site, ["1 == 2", "role in $roles", "os in $roles", "kernel != $role"])
    warnings = messages(site.json("check", "--class", "c"), "warnings")
    assert "both sides of '==' are constants" in warnings
    assert all(f"write ${name}, or quote it" in warnings for name in ("role", "os", "kernel"))


def test_apply_refuses_a_variable_without_its_dollar_and_warns_of_another_word(site):
    kept = site.write("out/kept", "data")
    site.define("c", {"file": {"title": kept, "ensure": "absent"}, "when": "role != 'db'"}, parameters=PARAMETERS)
    assert "did you mean '$role'" in site.apply("c", status=1).stderr
    assert kept.exists()
    define_tests(site, ["web == 'web'"])
    assert "Warning" in site.apply("c").stderr
