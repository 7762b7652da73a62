"""Each expression of ruby_library.txt gives what it gives under Puppet, or raises the same class of error."""

import json
from pathlib import Path

import pytest
from support.puppet import RELEASE
from support.ruby import module

FUNCTION = """
    Puppet::Functions.create_function(:try_all) do
      def try_all(asked, answers)
        results = Dir.mktmpdir { |folder| Dir.chdir(folder) { File.readlines(asked).map { |code| try(code) } } }
        File.write(answers, JSON.generate(results))
      end

      def try(code)
        instance_eval(code.force_encoding('utf-8')).inspect
      rescue Exception => e
        "raises #{e.class}"
      end

      def ini(text)
        Puppet::Util::IniConfig::PhysicalFile.new('a.ini').tap { |file| file.parse(text) }
      end

      def http; Puppet.runtime[:http] end
      def url; 'http://localhost:8080' end
      def secure_url; 'https://localhost:8443' end
      def closed_url; 'http://localhost:8081' end
    end"""
OLD_FUNCTIONS = """
    module Puppet::Parser::Functions
      newfunction(:'old::inner', type: :rvalue) { |args| "<#{args[0]}>" }
      newfunction(:old_outer, type: :rvalue, arity: 1) { |args| "-x #{call_function('old::inner', args)}" }
    end"""
# What the scopes of a defined resource, a class and the class that it inherits say of themselves.
SCOPES = {
    "manifests/init.pp": "\nclass demo($a = 1) inherits demo::base { demo::one { 'x': } $seen = survey() }",
    "manifests/base.pp": "class demo::base { }",
    "manifests/one.pp": "# One.\n\ndefine demo::one($b = 2, $c = undef) { $seen = survey() }",
    "lib/puppet/functions/survey.rb": """
        Puppet::Functions.create_function(:survey, Puppet::Functions::InternalFunction) do
          dispatch(:survey) { scope_param }
          def survey(scope)
            facts = [scope.to_s, scope.source.file, scope.source.line, scope.resource.to_hash.sort]
            ($surveyed ||= []) << (scope.is_topscope? ? [scope.to_s, scope.parent] : facts)
            survey(scope.parent) unless scope.is_topscope?
          end
        end"""}
SERVER = """
    import http.server, os, ssl, threading

    class Handler(http.server.BaseHTTPRequestHandler):
        protocol_version, busy = "HTTP/1.1", False

        def answer(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            path = self.path.split("?")[0]
            Handler.busy ^= path == "/busy"
            status, header = {"/echo": (200, ()), "/moved": (307, ("Location", "/echo")),
                              "/loop": (302, ("Location", "/loop")),
                              "/elsewhere": (302, ("Location", "http://127.0.0.1:8080/echo")),
                              "/busy": (503, ("Retry-After", "0")) if Handler.busy else (200, ())}.get(path, (404, ()))
            self.send_response(status)
            if header:
                self.send_header(*header)
            seen = repr([self.command, self.path, body, self.headers["X-Mark"], self.headers["Authorization"]])
            self.send_header("Content-Length", len(seen) if status == 200 else 0)
            self.end_headers()
            self.wfile.write(seen.encode() if status == 200 else b"")

        do_GET = do_POST = do_PUT = do_DELETE = answer

    plain, secure = (http.server.ThreadingHTTPServer(("127.0.0.1", port), Handler) for port in (8080, 8443))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("cert.pem", "key.pem")
    secure.socket = context.wrap_socket(secure.socket, server_side=True)
    if os.fork() == 0:
        threading.Thread(target=secure.serve_forever).start()
        plain.serve_forever()"""

# Puppet 7.23 fails on this one, as it closes the connection.
BUSY = 'http.get(URI("#{url}/busy")).code'


def expressions():
    lines = (Path(__file__).parent / "ruby_library.txt").read_text().splitlines()
    return [line.removeprefix("7+: ") for line in lines
            if line and not line.startswith("#") and not (line.startswith("7+:") and RELEASE == "5.5")]


@pytest.mark.once
def test_results_and_errors_agree(site, throwaway):
    module(site, {**SCOPES, "lib/puppet/functions/try_all.rb": FUNCTION, "files/a": "content",
                  "templates/t.erb": "<%= File.basename(file) %>",
                  "lib/puppet/parser/functions/old_outer.rb": OLD_FUNCTIONS,
                  "metadata.json": json.dumps({"name": "me-demo", "version": "1.2.3", "author": "me", "source": "",
                                               "license": "MIT", "dependencies": []})})
    asked = expressions()
    (site.root / "asked").write_text("\n".join([*asked, BUSY]))
    site.write("server.py", SERVER)
    site.write("puppet.conf", "[main]\nssldir = /srv/ssl\nserver = a\n[agent]\nserver = b\n[master]\nserver = c\n")
    throwaway(f"""
        cp puppet.conf /etc/puppet/
        echo '127.0.0.1 localhost' >/etc/hosts
        openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=localhost \\
            -keyout key.pem -out cert.pem 2>/dev/null
        python3 server.py >server.log 2>&1
        export SSL_CERT_FILE=$PWD/cert.pem
        unset http_proxy HTTP_PROXY
        for program in puppet agent; do
            $program apply --modulepath {site.modules} \\
                -e "include demo define last {{ try_all('$PWD/asked', '$PWD/out/$program') }} last {{ 'x': }}" || true
        done""", timeout=300)
    ours, theirs = (json.loads((site.out / program).read_text()) for program in ("agent", "puppet"))
    differences = [f"{code}: {one}, not {other}" for code, one, other in zip(asked, ours, theirs)
                   if one != other or one in ("raises NameError", "raises NoMethodError")]
    assert ours[len(asked):] == ["200"] and not differences, "\n".join(differences)
