puppet_authorization { '/etc/auth.conf': version => 1 }
puppet_authorization::rule { 'catalogs':
  path                 => '/etc/auth.conf',
  match_request_path   => '^/puppet/v3/catalog/([^/]+)$',
  match_request_type   => 'regex',
  match_request_method => ['get', 'post'],
  allow                => '$1',
  sort_order           => 200,
}
