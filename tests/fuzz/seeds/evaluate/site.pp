$v = $facts['os']['family']
notify { 'n': message => [lookup('list', Array, 'unique'), lookup({ name => 'map.a', merge => deep }), hiera('text'),
  getvar('facts.list.1'), $trusted['certname'], $settings::environment, shop::double(2), fqdn_rand(9, 'seed'),
  file('shop/note'), find_file('shop/none'), epp('shop/hello', { name => $v }), inline_epp(@(END))] }
  <% [1, 2].each |$x| { -%><%= $x %><% } %>
  | END
