"""The `filter` of a file step."""


def test_a_filter_gives_the_content_and_sees_earlier_steps(site):
    first, second = site.out / "first", site.out / "second"
    site.define("example", {"file": {"title": str(first), "content": "one\n"}},
                {"file": {"title": str(second), "content": "two\n", "filter": ["cat", str(first), "-"]}})
    assert "its diff cannot be shown" in site.apply("example", "--dry-run").output and not second.exists()
    site.apply("example")
    assert second.read_text() == "one\ntwo\n"
    site.apply("example", "--detailed-exitcodes")

    second.write_text("edited\n")
    assert "-edited\n" in site.apply("example", "--dry-run").output
    assert second.read_text() == "edited\n"


def test_a_filter_that_fails_or_has_no_input_changes_nothing(site):
    path = site.write("out/file", "old\n")
    site.define("example", {"file": {"title": str(path), "content": "new\n", "filter": "cat; echo why >&2; exit 3"}})
    for options, status in ([], 1), (["--dry-run"], 0):
        output = site.apply("example", *options, status=status).output
        assert "its filter failed" in output and "returned 3" in output
    site.define("example", {"file": {"title": str(path), "filter": "true"}})
    assert "a filter needs content" in site.apply("example", status=1).output
    assert path.read_text() == "old\n"


def test_a_filter_is_sandboxed_and_does_not_quote_a_secret_file(site):
    path = site.write("out/file", "hunter2\n")
    site.write("hieradata/runtime.yaml", "word: s3cr3t\nlookup_options: {word: {convert_to: Sensitive}}\n")
    secret = {"ini_setting": {"title": "key", "path": str(path), "setting": "key", "value": "%{lookup('word')}"}}
    for ending, status in ("exit 3", 1), ("cat", 0):
        site.define("example", {"file": {"title": str(path), "content": "", "filter": f"cat {path} >&2; {ending}"}},
                    secret)
        assert "hunter2" not in site.apply("example", status=status).output
    site.define("example", {"file": {"title": str(path), "content": "", "filter": "unshare -U true"}},
                sandbox="strict")
    assert "sandbox 'strict' refused" in site.apply("example", status=1).output
