"""Secure data that is an ordinary word stays hidden, and does not garble the agent's own wording."""

import pytest

from support.applies import on_host


def test_starlingx_sssd_settings_leave_the_log_readable(site, throwaway_host):
    site.write("hieradata/secure_system.yaml",
               "domain: {authtok: correct-horse, authtok_type: password, shell: /bin/bash, home: /etc/passwd}\n")
    on_host(site, r"""
        useradd --shell /bin/sh ada
        applies 2 '$d = lookup("domain")
            user { "ada": password_max_age => 90, password => "x", shell => $d["shell"], comment => $d["home"] }
            exec { "/bin/echo ${d["authtok"]}, ${d["authtok_type"]}": logoutput => true }'
        says 'User[ada]/password_max_age: password_max_age changed'
        says 'User[ada]/password: changed'
        says "shell changed '/bin/sh' to '/bin/bash'"
        says "comment changed '' to '[redacted]'"
        says 'Exec[/bin/echo [redacted], [redacted]]/returns: [redacted], [redacted]'
    """)


@pytest.mark.parametrize("word, phrase", [("successfully", "executed successfully"),
                                          ("Triggered", "Triggered 'refresh' from 1 event"),
                                          ("catalog in", "Applied catalog in ")])
def test_a_word_is_masked_only_outside_the_agents_phrases(site, word, phrase):
    site.write("hieradata/secure_system.yaml", f"word: {word}\n")
    output = site.apply_code("""
        $word = lookup('word')
        notice("it is ${word}, or -p${word}_x")
        exec { '/bin/true': } ~> exec { "/bin/echo ${word}": refreshonly => true, logoutput => true }""",
                             status=2).output
    assert phrase in output and word not in output.replace(phrase, "")
    assert "it is [redacted], or -p[redacted]_x" in output


@pytest.mark.parametrize("word", ["password", "secret", "root", "default", "system"])
def test_a_few_words_in_common_with_a_phrase_do_not_unmask(site, word):
    text = "log in with {0} and go | the {0} is set | {0} for ann | --pass={0} file"
    code = f"""$word = Sensitive('{word}').unwrap notice("{text.format('${word}')}")"""
    assert text.format("[redacted]") in site.apply_code(code).output
