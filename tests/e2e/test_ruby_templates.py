"""ERB templates."""

from support.ruby import error_of, module, parameters, value_of


def render(site, text, before=""):
    module(site, {"templates/t.erb": text})
    return value_of(site, "template('demo/t.erb')", before)


def test_variables_keep_their_kinds(site):
    before = "$all = [1, 0.5, true, undef, 'é', {'k' => [/a+/]}, default] $secret = Sensitive('hidden')"
    assert render(site, "<%= @all.inspect %> <%= @secret %> <%= @secret.unwrap.size %> <%= @unset.nil? %>", before) == (
        '[1, 0.5, true, nil, "é", {"k"=>[/a+/]}, :default] Sensitive [value redacted] 6 true')


def test_a_modules_file_is_served_by_its_url(site):
    module(site, {"files/a.txt": "served"})
    find = "Puppet::FileServing::Content.indirection.find('puppet:///modules/demo/%s')"
    assert render(site, f"<%= {find % 'a.txt'}.content.strip %> <%= {find % 'b.txt'}.nil? %>") == "served true"


def test_trimming_and_escapes(site):
    assert render(site, "  <%- [1, 2].each do |n| -%>\n<%= n %><%# no %> <%%\n  <%- end -%>\n") == "1 <%\n2 <%\n"


def test_the_scope(site):
    site.configure(puppet_version="7")  # 5.5 has no `upcase` of its own, and 8 refuses an unknown variable.
    module(site, {
        "manifests/init.pp": """
            class demo ($port = 80) {
              include demo::other
              notify { 'result': message => template('demo/t.erb') }
            }""",
        "manifests/other.pp": "class demo::other { $far = 'away' }",
        "templates/inner.erb": "<%= @port %>/<%= @added %>",
        "templates/t.erb": """
            <% scope.setvar('added', 1) -%>
            <%= [scope['demo::other::far'], scope.lookupvar('::kernel'), scope['nothing'].inspect,
                 has_variable?('port'), has_variable?('nothing'), scope.function_template(['demo/inner.erb']),
                 scope.call_function('upcase', ['x']), scope.call_function('map', [[1, 2]]) { |n| n * 2 }.inspect,
                 classes.include?('demo::other'), scope.to_hash['port'], File.basename(file),
                 (scope.function_fail(['no']) rescue 'rescued')].join(' ') %>"""})
    assert parameters(site, "include demo")["result"]["message"] == (
        "away Linux nil true false 80/1 X [2, 4] true 80 t.erb rescued")


def test_variables_found_by_reflection(site):
    assert render(site, "<%= instance_variable_get('@' + 'word') %>", "$word = 'found'") == "found"


def test_a_template_sees_nothing_of_an_earlier_one(site):
    expression = "[inline_template('<% @left = 1; local = 1 %>'), inline_template('<%= [@left, defined?(local)] %>')]"
    assert value_of(site, expression) == ["", "[nil, nil]"]


def test_templates_share_a_variable_that_they_change(site):
    module(site, {
        "manifests/one.pp": "define demo::one { $list = [] notify { $title: message => template('demo/t.erb') } }",
        "templates/inner.erb": "<%= scope['made'][:item] %><%= @list %>",
        "templates/t.erb": """<% scope.setvar('made', {}); scope['made'][:item] = 1; @list << @title -%>
<%= scope.function_template(['demo/inner.erb']) %>"""})
    found = parameters(site, "demo::one { ['a', 'b']: }")
    assert (found["a"]["message"], found["b"]["message"]) == ('1["a"]', '1["b"]')


def test_the_manifest_sees_a_change_to_an_array_or_hash(site):
    before = """$list = [3, 2, 1] $table = {'a' => [1], 'b' => 2}
                $list.each |$item| { inline_template('<% @list.pop; @table.delete("b"); @table["a"] << 0 %>') }"""
    assert value_of(site, "[$list, $table, $table['b']]", before) == [[], {"a": [1, 0, 0, 0]}, None]


def test_bytes_that_are_not_utf8_pass_through(site):
    module(site, {"templates/t.erb": b"\xef\xbb\xbf\xff\0<%= @raw %>\r\n", "files/raw": b"\xfe"})
    site.apply_code("$raw = file('demo/raw') file { '@OUT@/made': content => template('demo/t.erb') }", status=2)
    assert (site.out / "made").read_bytes() == b"\xff\0\xfe\r\n"


def test_an_error_names_both_lines(site):
    module(site, {"templates/t.erb": "one\n<%= @nothing.size %>\n"})
    error = error_of(site, "template('demo/t.erb')", "$a = 1\n$b = 2")
    assert "site.pp:3" in error and "demo/templates/t.erb:2" in error and "undefined method" in error
