"""The helper's process: when it starts, what it loads, and how it fails."""

import os

import pytest
from support.ruby import compile_code, error_of, module, value_of
from support.web import serving


def template_error(site, text, **options):
    module(site, {"templates/t.erb": text})
    return error_of(site, "template('demo/t.erb')", **options)


def test_ruby_is_needed_only_for_ruby(site):
    module(site, {"lib/facter/rack.rb": "Facter.add(:rack) { setcode { 7 } }"})
    assert value_of(site, "$kernel", env={"PATH": "/nonexistent"}) == "Linux"
    error = error_of(site, "$rack", env={"PATH": "/nonexistent"})
    assert "Ruby is needed" in error and "demo/lib/facter/rack.rb" in error


@pytest.mark.parametrize("code, cause", [
    ("Process.kill(:KILL, $$)", "Ruby crashed"),
    ("exit!(3)", "exit code 3"),
    ("exit", "called exit"),
    ("def f; f; end; f", "stack level too deep"),
    ("if", "syntax error"),
])
def test_an_untimely_end_names_the_file(site, code, cause):
    error = template_error(site, f"<% {code} %>")
    assert cause in error and "demo/templates/t.erb" in error


def test_a_hang_names_the_file(site):
    error = template_error(site, "<% sleep %>", env={"AGENT_RUBY_TIMEOUT": "2"})
    assert "Ruby hangs" in error and "demo/templates/t.erb" in error


def test_runaway_nesting_is_an_error(site):
    error = template_error(site, "<%= scope.function_template(['demo/t.erb']) %>")
    assert "deep" in error


@pytest.mark.once
def test_the_limit_on_a_value(site):
    assert "more than 64 MiB" in template_error(site, "<%= 'x' * (64 << 20) %>")


def test_printing_goes_to_the_log_and_not_into_results(site):
    module(site, {"templates/t.erb": "<% puts 'chatter'; system('head -c 1000000 /dev/zero'); warn 'x' %>text"})
    assert value_of(site, "template('demo/t.erb')") == "text"
    assert "t.erb printed: chatter" in compile_code(site, "$text = template('demo/t.erb')").stderr


def test_puppet_and_facter_are_never_loaded(site):
    module(site, {"templates/t.erb": """
        <% require 'puppet'; require 'facter'; Kernel.require 'puppet/util/package'; Facter.value(:kernel) -%>
        <%= $LOADED_FEATURES.grep(/vendor_ruby|rubygems/) %>"""})
    assert value_of(site, "template('demo/t.erb')") == "[]"


@pytest.mark.parametrize("code, named", [
    ("require 'puppet/indirector'; Puppet::Indirector", "Puppet::Indirector"),
    ("Puppet::Indirector rescue nil", "Puppet::Indirector"),
    ("begin; scope.newscope; rescue Exception; end", "newscope"),
    ("(Puppet[:noop] = true) rescue nil", "changing the setting 'noop'"),
    ("scope.findresource(%q(Stage[main]))[:alias] = 1", "changing Stage[main]"),
    ("Facter.search('/srv') rescue nil", "Facter.search"),
])
def test_a_gap_in_the_api_cannot_be_rescued(site, code, named):
    error = template_error(site, f"\n\n<% {code} %>")
    assert named in error and "not supported" in error and "t.erb:2" in error


def test_rubys_library_needs_no_require(site):
    module(site, {"templates/t.erb": """
        <%= [{'a' => 1}.to_json, [1].to_yaml, IPAddr.new('::1').ipv6?, 'a b'.shellescape, Time.at(0).utc.iso8601,
             Digest::MD5.hexdigest('')[0, 4], [1, 1].to_set.size, Gem::Version.new('1.10') > Gem::Version.new('1.9'),
             Pathname('/a/b').parent, URI('http://h:1/').port, CGI.escape('a/b'),
             "a b\\nc".split($INPUT_RECORD_SEPARATOR).size].join('|') %>"""})
    assert value_of(site, "template('demo/t.erb')") == (
        '{"a":1}|---\n- 1\n|true|a\\ b|1970-01-01T00:00:00Z|d41d|1|true|/a|1|a%2Fb|2')


def test_a_template_loads_the_whole_of_cgi_only_if_it_uses_it(site):
    module(site, {"templates/t.erb": "<%= [$LOADED_FEATURES.grep(%r{/cgi/core}).size, CGI.parse('a=1')['a']].join %>"})
    assert value_of(site, "template('demo/t.erb')") == "01"


@pytest.mark.root
@pytest.mark.parametrize("untrusted", ["lib/puppet/functions/f.rb", "lib/puppet_x/helper.rb", "templates/t.erb",
                                       "lib/compiled.so"])
def test_a_file_that_others_could_write_is_not_run(site, untrusted):
    mark = f"File.write('{site.out}/' + File.basename(__FILE__), '')\n"
    module(site, {
        "lib/puppet/functions/f.rb": mark + """require_relative '../../puppet_x/helper'
                                               Puppet::Functions.create_function(:f) { def f; end }""",
        "lib/puppet_x/helper.rb": mark,
        "lib/compiled.so": "",
        "templates/t.erb": f"<% {mark}; require 'compiled' %>"})
    (site.modules / "demo" / untrusted).chmod(0o666)
    error = error_of(site, "[f(), template('demo/t.erb')]")
    assert untrusted in error and "chmod" in error
    assert not (site.out / os.path.basename(untrusted)).exists()


def test_a_template_may_name_a_missing_class_in_a_rescue_list(site):
    module(site, {"templates/t.erb": "a\n<%= begin; Integer('x'); rescue Puppet::Forge, ArgumentError; 'b'; end %>"})
    site.run("apply", "-e", f"file {{ '{site.out}/a': content => template('demo/t.erb') }}")
    assert (site.out / "a").read_text() == "a\nb"


def test_the_http_client_reads_no_proxy_as_a_download_does(site):
    with serving() as web, serving() as proxy:
        web.answers["/a"], proxy.answers[f"{web.url}/a"] = b"direct", b"proxied"
        module(site, {"templates/t.erb": f"""<%=
            get = lambda do |proxy, exempt|
              ENV.update('http_proxy' => proxy, 'no_proxy' => exempt)
              Puppet.runtime[:http].get(URI('{web.url}/a')).body
            rescue Puppet::HTTP::HTTPError => e
              e.message
            end
            [*[',example.org', '27.0.0.1', 'example.org 127.0.0.1'].map {{ |list| get.call('{proxy.url}', list) }},
             get.call('http://ann:open sesame@127.0.0.1:1', 'example.org')].join('|') %>"""})
        *bodies, complaint = value_of(site, "template('demo/t.erb')").split("|")
    assert bodies == ["proxied", "proxied", "direct"]
    assert "http_proxy is not a URL" in complaint and "sesame" not in complaint
