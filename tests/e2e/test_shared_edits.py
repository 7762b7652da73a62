"""Many edits of one file share one reading and one write, and each is still a step of its own."""

import mmap
import os
import re
import threading

import pytest

from support.meddling import append, apply_while, stop_at
from support.site import run


@pytest.fixture(autouse=True)
def no_leak_check(monkeypatch):
    """It cannot run under strace."""
    monkeypatch.setenv("ASAN_OPTIONS", os.environ["ASAN_OPTIONS"] + ":detect_leaks=0")


def line(name, rest=""):
    return f"file_line {{ {name}: path => '@OUT@/shared', line => {name}, {rest} }}\n"


def traced(site, code, *options, status):
    """Gives the run's output and its trace."""
    site.apply_code("")
    done = run("strace", "-o", site.root / "trace", *options, site.agent, "apply", "--config", site.config,
               "--detailed-exitcodes", site.write("site.pp", code), status=status)
    return done.output, (site.root / "trace").read_text()


def renamed(trace):
    return re.findall(r'renameat2?\(.*, "(\w+)"', trace)


def test_edits_of_a_file_are_written_once_and_keep_their_own_records(site):
    ini, data = site.write("out/ini", "[a]\n"), site.write("out/data", "a:\n  k: 0\n")
    code = """
        Integer[1, 30].each |$i| {
          ini_setting { "s${i}": path => '@OUT@/ini', section => a, setting => "k${i}", value => $i }
          file_line { "l${i}": path => '@OUT@/ini', line => "k${i} = ${i}" }
        }
        Integer[1, 30].each |$i| { yaml_setting { "y${i}": path => '@OUT@/data', key => "a.k${i}", value => $i } }
        exec { '/bin/echo >>@OUT@/refreshed': provider => shell, refreshonly => true, subscribe => Ini_setting[s17] }
    """
    output, trace = traced(site, code, "-e", "trace=renameat,renameat2", "-P", site.out, status=2)
    assert renamed(trace) == ["ini", "data"]
    assert ini.read_text() == "[a]\n" + "".join(f"k{n} = {n}\n" for n in range(1, 31))
    assert data.read_text() == "a:\n  k: 0\n" + "".join(f"  k{n}: {n}\n" for n in range(1, 31))
    assert output.count("/ensure: created") == 60 and "File_line" not in output
    site.run("drift")

    was = {path: path.read_text() for path in (ini, data)}
    ini.write_text(was[ini].replace("k20 = 20", "k20 = 21"))
    data.write_text(was[data].replace("k25: 25", "k25: 26"))
    assert sorted(re.findall(r"a managed line is missing|setting \S+ changed", site.run("drift", status=None).output)) \
        == ["a managed line is missing", "setting a.k25 changed", "setting a/k20 changed"]
    for path, text in was.items():
        path.write_text(text)
    site.run("rollback", "2")
    assert (ini.read_text(), data.read_text()) == ("[a]\n", "a:\n  k: 0\n")
    assert (site.out / "refreshed").read_text() == "\n\n"


def test_each_edit_has_the_diff_of_the_whole_file(site):
    site.write("out/shared", "".join(f"k{n}=old\n" for n in range(1, 41)))
    output = site.apply_code("""
        [1, 2, 3, 4, 5, 6, 30, 20].each |$i| {
          file_line { "${i}": path => '@OUT@/shared', line => "k${i}=new\\nmore${i}", match => "^k${i}=" }
        }""", "--noop", status=None).output
    assert re.findall(r"@@ .* @@", output)[-2:] == ["@@ -33,7 +33,8 @@", "@@ -23,7 +23,8 @@"]
    assert re.search(r" k17=old\n.* k18=old\n.* k19=old\n.*-k20=old\n.*\+k20=new\n.*\+more20\n.* k21=old\n", output)


def test_edit_does_not_overtake_another_change(site):
    site.write("out/shared", "")
    code = line("a") + line("b") + "file { '@OUT@/between': content => x }" + line("c") + """
        ini_setting { d: path => '@OUT@/ini', setting => k, value => 1 }""" + line("e")
    _, trace = traced(site, code, "-e", "trace=renameat,renameat2", "-P", site.out, status=2)
    assert renamed(trace) == ["shared", "between", "shared", "ini", "shared"]


def test_edit_is_left_out_if_what_it_follows_does_not_land(site):
    path = site.write("out/shared", "base\n")
    code = ("file { '@OUT@/first': content => x }" + line("a", "require => File['@OUT@/first']") + line("b")
            + line("c", "require => File_line[a]") + "file_line { same: path => '@OUT@/shared', line => a }"
            + line("base") + line("d"))
    output, _ = traced(site, code, "-e", "inject=renameat:error=EIO:when=1", "-P", site.out, status=6)
    assert path.read_text() == "base\nb\nd\n"
    assert re.findall(r"File_line\[(\w+)\]: Skipping", output) == ["a", "c"]
    assert re.findall(r"Error.*File_line\[(\w+)\]", output) == ["same"]
    site.run("rollback")
    assert path.read_text() == "base\n"


def test_all_edits_fail_if_their_file_does_not_land(site):
    path = site.write("out/shared", "base\n")
    code = line("a") + line("b") + "file_line { same: path => '@OUT@/shared', line => b }" + line("base")
    output, _ = traced(site, code, "-e", "inject=renameat:error=EIO", "-P", site.out, status=4)
    assert re.findall(r"Error.*File_line\[(\w+)\]", output) == ["a", "b", "same"]
    assert path.read_text() == "base\n" and os.listdir(site.out) == ["shared"]


@pytest.mark.parametrize("moment", ["staged", "journaled"])
def test_edits_keep_a_write_of_the_same_size_and_time(site, moment):
    path = site.write("out/shared", "base\n")
    os.utime(path, (1, 1))
    apply_while(site, "".join(map(line, "abcdefg")), stop_at(site, moment),
                lambda: (path.write_text("BASE\n"), os.utime(path, (1, 1))))
    assert path.read_text().split() == ["BASE", *"abcdefg"]
    site.run("drift")
    site.run("rollback")
    assert path.read_text() == "BASE\n"


def test_edits_keep_a_write_that_crosses_the_rename(site):
    path = site.write("out/shared", "base\n")
    with path.open("a") as old:
        apply_while(site, "".join(map(line, "abc")), stop_at(site, "renamed"),
                    lambda: (old.write("early\n"), old.flush(), append(path, "late\n")))
    assert path.read_text().split() == ["base", "early", "late", *"abc"]


def test_edit_that_cannot_be_made_again_fails_alone(site):
    path = site.write("out/shared", "port 1\nkept\n")
    code = line("a") + line("port", "match => '^port '") + line("b", "require => File_line[port]") + line("c") \
        + line("kept")
    output = apply_while(site, code, stop_at(site, "journaled"), lambda: path.write_text("port 1\nport 2\n"), status=6)
    assert path.read_text() == "port 1\nport 2\na\nc\n"
    assert re.findall(r"Error.*File_line\[(\w+)\]", output) == ["port", "kept"] and "[b]: Skipping" in output


def test_large_file_is_read_again_after_a_write_that_no_step_reports(site):
    """The guards only ask, as far as the agent knows. The first lets the clock pass the file's last change."""
    path = site.write("out/shared", "".join(f"key{n}\n" for n in range(1000)))
    site.write("meddle", f"""
        cp -p {path} {path}.was
        printf KEY0 | dd of={path} conv=notrunc
        touch -r {path}.was {path}
    """)
    code = ("exec { '/bin/false wait': unless => '/bin/sleep 0.05' }" + "".join(line(f"key{n}") for n in range(1, 20))
            + f"exec {{ '/bin/false': unless => '/bin/sh -e {site.root}/meddle' }}" + line("key0"))
    site.apply_code(code, status=2)
    assert path.read_text().startswith("KEY0\n") and path.read_text().endswith("key999\nkey0\n")


def test_large_file_is_read_again_after_a_write_through_a_mapping(site):
    """The page is dirty already, so the write that the guard asks for sets no time."""
    path = site.write("out/shared", "".join(f"key{n}\n" for n in range(1000)))
    go, done = site.root / "go", site.root / "done"
    os.mkfifo(go)
    os.mkfifo(done)
    with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as page:
        def meddle():
            go.read_text()
            page[:3] = b"KEY"
            done.write_text("")
        page[:3] = b"key"
        threading.Thread(target=meddle, daemon=True).start()
        code = ("exec { '/bin/false wait': unless => '/bin/sleep 0.05' }"
                + "".join(line(f"key{n}") for n in range(1, 20))
                + f"exec {{ '/bin/false': provider => shell, unless => ': >{go}; /bin/cat {done}' }}"
                + line("key0", "noop => true"))
        output, trace = traced(site, code, "-e", "trace=fcntl", "-P", path, status=None)
    assert re.findall(r"File_line\[(\w+)\]/ensure", output) == ["key0"]
    assert "F_SETLEASE" not in trace, "a lease can fail another program's open"


def listed(name, rest=""):
    return f"mount {{ '@OUT@/{name}': ensure => present, target => '@OUT@/fstab', device => a, fstype => b, {rest} }}\n"


def test_mounts_that_are_only_listed_share_a_write(site):
    path = site.write("out/fstab", "# base\n")
    names = [f"m{n}" for n in range(40)]
    code = "".join(map(listed, names)) + "file { '@OUT@/between': content => x }" + listed("h") + listed("i")
    output, trace = traced(site, code, "-e", "trace=renameat,renameat2,fsync,fdatasync", status=2)
    assert [name for name in renamed(trace) if (site.out / name).exists()] == ["fstab", "between", "fstab"]
    assert trace.count("sync(") < len(names)
    assert re.findall(r"/(\w+)\tb", path.read_text()) == [*names, "h", "i"]
    assert re.findall(r"Mount\S+/(\w+)\]/ensure", output) == [*names, "h", "i"]
    site.run("drift")
    site.run("rollback")
    assert path.read_text() == "# base\n"


def test_listed_mounts_fail_and_refresh_nothing_if_their_table_does_not_land(site):
    site.write("out/fstab", "# base\n")
    user = "exec { user: command => '/bin/touch @OUT@/refreshed', refreshonly => true }"
    code = listed("a") + listed("b", "notify => Exec[user]") + listed("c", "require => Mount['@OUT@/b']") + user
    output, _ = traced(site, code, "-e", "inject=renameat:error=EIO", "-P", site.out, status=4)
    assert re.findall(r"Error.*Mount\[\S+/(\w)\]", output) == ["a", "b"] and "/c]: Skipping" in output
    site.apply_code(user)
    assert os.listdir(site.out) == ["fstab"]


def test_last_listed_mount_is_read_back_from_the_file(site):
    path = site.write("out/fstab", "# base\n")
    output = apply_while(site, listed("a") + listed("b"), stop_at(site, "renamed"),
                         lambda: path.write_text(path.read_text().replace("/b\t", "/B\t")), status=6)
    assert re.findall(r"Error.*Mount\[\S+/(\w)\]: not as declared at the end", output) == ["b"]


def test_long_table_of_mounts_is_read_again_when_it_changes(site, throwaway):
    site.write("site.pp", """
        Mount { ensure => mounted, target => '@OUT@/fstab', device => none, fstype => tmpfs }
        mount { ['/mnt/1', '/mnt/2']: } -> exec { '/bin/false': unless => '/bin/umount /mnt/3' } -> mount { '/mnt/3': }
    """)
    site.write("out/fstab", "".join(f"none /mnt/{n} tmpfs defaults 0 0\n" for n in range(70)))
    throwaway("""
        mkdir /mnt/{0..69}
        mount --all --fstab @OUT@/fstab
        agent apply site.pp
        mountpoint /mnt/3
    """)


def test_listed_mount_sees_the_link_that_an_earlier_step_has_made(site, throwaway):
    site.write("site.pp", """
        Mount { target => '@OUT@/fstab', device => none, fstype => tmpfs }
        mount { '/mnt/a': ensure => present } -> file { '/mnt/link': ensure => link, target => real }
        -> mount { '/mnt/link': ensure => unmounted } -> mount { '/mnt/b': ensure => present }
    """)
    throwaway("""
        mkdir /mnt/real
        mount -t tmpfs none /mnt/real
        touch /mnt/real/old
        agent apply site.pp
        test ! -e /mnt/real/old
    """)
