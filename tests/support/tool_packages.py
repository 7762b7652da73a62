"""Makes small gems, wheels, npm packages and RPMs, and serves them. It runs on a throwaway host.

    tool_packages.py wheel|npm|rpm NAME VERSION [FIELD]...    writes a package into /repository
    tool_packages.py project NAME VERSION                     a Git repository whose tag vVERSION builds that wheel
    tool_packages.py gems NAME-VERSION...                     writes a gem repository there
    tool_packages.py registry                                 serves that folder, also as npm's registry
"""

import http.server
import io
import json
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

REPOSITORY = Path("/repository")
ADDRESS = "127.0.0.1", 8700
GEMS = """
require 'rubygems/package'
require 'zlib'
specs = ARGV.map do |word|
  name, _, version = word.rpartition('-')
  spec = Gem::Specification.new(name, version) { |s| s.summary = 'sample'; s.authors = ['Nobody'] }
  Gem::Package.build(spec, true, false, "gems/#{spec.file_name}")
  File.binwrite("quick/Marshal.4.8/#{spec.full_name}.gemspec.rz", Zlib.deflate(Marshal.dump(spec)))
  [spec.name, spec.version, 'ruby']
end
latest = specs.group_by(&:first).values.map { |all| all.max_by { |one| one[1] } }
{ 'specs' => specs, 'latest_specs' => latest, 'prerelease_specs' => [] }.each do |name, list|
  Zlib::GzipWriter.open("#{name}.4.8.gz") { |file| file.write(Marshal.dump(list)) }
end
"""


def gems(*names):
    for folder in "gems", "quick/Marshal.4.8":
        (REPOSITORY / folder).mkdir(parents=True)
    subprocess.run(["ruby", "-e", GEMS, *names], cwd=REPOSITORY, check=True)


def wheel(name, version):
    stem = f"{name.replace('-', '_')}-{version}"
    with zipfile.ZipFile(REPOSITORY / f"{stem}-py3-none-any.whl", "w") as archive:
        files = {"METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\nProvides-Extra: more\n",
                 "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n", "RECORD": ""}
        for file, text in files.items():
            archive.writestr(f"{stem}.dist-info/{file}", text)


def project(name, version):
    folder = REPOSITORY / "project/part"
    folder.mkdir(parents=True)
    file = next(REPOSITORY.glob(f"{name.replace('-', '_')}-{version}-*.whl"))
    (folder / "pyproject.toml").write_text(
        '[build-system]\nrequires = []\nbuild-backend = "own"\nbackend-path = ["."]\n')
    (folder / "own.py").write_text(
        f"import shutil\ndef build_wheel(to, *_, **__):\n    shutil.copy('{file}', to)\n    return '{file.name}'\n")
    for command in "init -q", "add .", "commit -qm sample", f"tag v{version}":
        subprocess.run(["git", "-c", "user.name=Nobody", "-c", "user.email=nobody@example.org", *command.split()],
                       cwd=folder.parent, check=True)


def npm(name, version):
    data = json.dumps({"name": name, "version": version}).encode()
    with tarfile.open(REPOSITORY / f"{name.replace('/', '+')}_{version}.tgz", "w:gz") as archive:
        entry = tarfile.TarInfo("package/package.json")
        entry.size = len(data)
        archive.addfile(entry, io.BytesIO(data))


def rpm(name, version, *fields):
    lines = [f"Name: {name}", f"Version: {version}", "Release: 1", "Summary: sample", "License: MIT",
             "BuildArch: noarch", *fields, "%description", "%files", ""]
    Path("/run/sample.spec").write_text("\n".join(lines))
    subprocess.run(["rpmbuild", "--quiet", "-bb", "--nodeps", "-D", "__os_install_post %{nil}", "-D",
                    f"_rpmdir {REPOSITORY}", "/run/sample.spec"], check=True)


class Registry(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        name = self.path[1:].replace("%2f", "/")
        files = sorted(REPOSITORY.glob(f"{name.replace('/', '+')}_*.tgz"))
        if not files:
            return super().do_GET()
        versions = {(version := file.stem.split("_")[1]): {
            "name": name, "version": version, "dist": {"tarball": f"http://{self.headers['Host']}/{file.name}"}}
            for file in files}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"name": name, "versions": versions, "dist-tags": {"latest": version}}).encode())

    def log_message(self, *arguments):
        pass


def registry():
    server = http.server.ThreadingHTTPServer(ADDRESS, lambda *arguments: Registry(*arguments, directory=REPOSITORY))
    Path("/run/serving").touch()
    server.serve_forever()


if __name__ == "__main__":
    REPOSITORY.mkdir(exist_ok=True)
    makers = {"gems": gems, "wheel": wheel, "project": project, "npm": npm, "rpm": rpm, "registry": registry}
    makers[sys.argv[1]](*sys.argv[2:])
