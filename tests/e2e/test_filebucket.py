"""`backup` to a filebucket. tests/conformance/test_filebucket.py compares the bucket with Puppet's."""

import hashlib

from support.applies import on_host
from support.trees import mode_of

MAIN = "filebucket { 'main': server => 'puppet.example.org', path => '@OUT@/bucket' } File { backup => main }"


def entry(bucket, text, algorithm="sha256"):
    checksum = hashlib.new(algorithm, text.encode()).hexdigest()
    return bucket.joinpath(*checksum[:8], checksum)


def apply(site, code, *arguments, **options):
    return site.apply_code(code, "--puppet-version", "7", *arguments, **options)


def test_a_backup_is_made_only_for_real_and_outlasts_a_rollback(site):
    code = MAIN + "file { '@OUT@/a': content => new, validate_cmd => '/bin/%s %%' }"
    path = site.write("out/a", "old")
    apply(site, code % "true", "--noop", status=0)
    apply(site, code % "false", status=4)
    assert not (site.out / "bucket").exists()
    stored = entry(site.out / "bucket", "old")
    assert f"Filebucketed {path} to main with sum {stored.name}" in apply(site, code % "true", "-v", status=2).stdout
    site.run("rollback")
    assert path.read_text() == (stored / "contents").read_text() == "old"

    site.write(stored / "contents", "damaged")
    done = apply(site, MAIN + "file { '@OUT@/a': content => Sensitive(new) }", "-v", status=2)
    assert (stored / "contents").read_text() == "old" and (stored / "paths").read_text() == f"{path}\n"
    assert stored.name not in done.output


def test_a_bucket_on_a_server_is_refused_before_any_change_if_a_file_names_it(site):
    code = "filebucket { 'main': path => false } file { '@OUT@/first': content => new }"
    for user in "file { '@OUT@/a': content => new, backup => main }", "concat_file { '@OUT@/a': backup => main }":
        assert "on a server, which is not supported" in apply(site, code + user, status=1).stderr
        assert not list(site.out.iterdir())
    apply(site, code, status=2)


def test_an_undeclared_bucket_is_one_warning(site):
    paths = [site.write(f"out/{name}", "old") for name in "ab"]
    done = apply(site, "file { ['@OUT@/a', '@OUT@/b']: content => new, backup => main }", status=2)
    assert done.stderr.count("'main', which is not declared") == 1
    assert [path.read_text() for path in paths] == ["new", "new"]


def test_the_buckets_group_cannot_read_a_private_file(site):
    site.write("out/private", "private").chmod(0o640)
    site.write("out/public", "public").chmod(0o644)
    apply(site, MAIN + "file { ['@OUT@/private', '@OUT@/public']: ensure => absent }", status=2)
    modes = [mode_of(entry(site.out / "bucket", text) / "contents") for text in ("private", "public")]
    assert modes == ["0400", "0440"]


def test_a_bucket_that_cannot_be_written_fails_only_the_step_that_needs_it(site):
    site.write("out/kept", "old")
    site.write("out/private", "old")
    done = apply(site, """
        filebucket { 'main': path => '@OUT@/kept/below' }
        file { default: backup => main;
            '@OUT@/kept': content => new; '@OUT@/new': content => new; '@OUT@/private': mode => '0600' }""", status=6)
    assert "cannot back up" in done.stderr and done.stderr.count("Error: ") == 1 and "Filebucketed" not in done.output
    assert [(site.out / name).read_text() for name in ("kept", "new")] == ["old", "new"]


def test_only_puppet_5_backs_up_unasked_and_that_never_fails_a_step(site):
    for version in "8", "7", "5.5":
        assert not (site.out / "bucket").exists()
        site.write("out/a", "old")
        site.apply_code("file { '@OUT@/a': content => new }", "--puppet-version", version,
                        "--clientbucketdir", site.out / "bucket", status=2)
    assert (entry(site.out / "bucket", "old", "md5") / "contents").read_text() == "old"
    done = site.apply_code("file { '@OUT@/a': ensure => absent }", "--puppet-version", "5.5",
                           "--clientbucketdir", site.config / "below", status=2)
    assert "Warning: " in done.stderr and "cannot back up" in done.stderr


def test_a_yaml_class_has_buckets_too(site):
    site.write("out/a", "old")
    site.define("demo", {"filebucket": {"title": "own", "path": site.out / "bucket"}},
                {"file": {"title": site.out / "a", "content": "new", "backup": "own"}})
    site.apply("demo")
    assert [path.read_text() for path in site.out.rglob("contents")] == ["old"]


def test_a_rehearsal_lists_no_backup(site, throwaway_host):
    site.write("out/a", "private")
    on_host(site, f"""
        applies 2 "{MAIN} file {{ '@OUT@/a': content => new, show_diff => false }}" --rehearse
        fails says bucket/
        fails says private
        """)
