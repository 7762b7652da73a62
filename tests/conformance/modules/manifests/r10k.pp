class { 'r10k':
  sources => { 'site' => { 'remote' => 'file:///srv/site.git', 'basedir' => '/srv/environments', 'prefix' => false } },
}
