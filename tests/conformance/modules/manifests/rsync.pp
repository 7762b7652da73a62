class { 'rsync::server': use_xinetd => false, address => '127.0.0.1' }
rsync::server::module { 'public': path => '/usr/share/common-licenses', hosts_allow => ['127.0.0.1'] }
rsync::get { '/srv/licenses': source => '/usr/share/common-licenses/', recursive => true, links => true, times => true }
