#: apache
class { 'apache': default_vhost => false }
include apache::mod::ssl, apache::mod::rewrite
apache::vhost { 'shop.example': port => 443, docroot => '/srv/shop', ssl => true, serveraliases => ['www.example'] }
#: apt
class { 'apt': update => { frequency => 'daily' }, purge => { 'sources.list' => true } }
apt::source { 'site': location => 'http://mirror.example/debian', repos => 'main', pin => 900 }
apt::conf { 'proxy': content => 'Acquire::Retries "3";' }
#: concat
concat { '/etc/motd': owner => 'root', mode => '0644', warn => true, ensure_newline => true }
concat::fragment { 'head': target => '/etc/motd', content => 'Welcome', order => '01' }
concat::fragment { 'tail': target => '/etc/motd', source => '/etc/issue' }
#: firewall
include firewall
firewall { '100 allow ssh': dport => [22], proto => 'tcp', jump => 'LOG' }
firewallchain { 'INPUT:filter:IPv4': policy => 'drop' }
#: haproxy
include haproxy
haproxy::listen { 'web': ipaddress => '192.0.2.1', ports => '80', collect_exported => false }
haproxy::balancermember { 'one': listening_service => 'web', server_names => 'a', ipaddresses => '192.0.2.2', ports => '80' }
#: keystone
include keystone
class { 'keystone::bootstrap': password => 'made-up password' }
#: kmod
include kmod
kmod::load { 'bonding': }
kmod::blacklist { 'pcspkr': }
#: mysql
class { 'mysql::server': root_password => 'made-up password', override_options => { mysqld => { port => 3307 } } }
mysql::db { 'shop': user => 'shop', password => 'another made-up one' }
#: postgresql
class { 'postgresql::globals': version => '13' }
class { 'postgresql::server': listen_addresses => '*' }
postgresql::server::db { 'shop': user => 'shop', password => postgresql::postgresql_password('shop', 'made-up') }
postgresql::server::pg_hba_rule { 'lan': type => 'host', database => 'all', user => 'all', address => '192.0.2.0/24', auth_method => 'md5' }
#: stdlib
include stdlib
ensure_packages(['curl', 'curl'])
ensure_resource('file', '/etc/shop', { ensure => directory })
file_line { 'port': path => '/etc/shop/conf', line => "port=${pick(undef, 80)}", match => '^port=' }
#: sysctl
sysctl::value { 'net.ipv4.ip_forward': value => '1' }

#: strings from Ruby that have no encoding
$bytes = base64('decode', 'aGVsbG8K')
file {
  '/raw': content => $bytes;
  '/interpolated': content => "say ${bytes}";
  '/encoded': content => base64('encode', 'hello');
  '/template': content => inline_template('say <%= @bytes %>');
}
