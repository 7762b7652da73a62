class { 'nfs': server_enabled => true, client_enabled => true, nfs_v4 => true, nfs_v4_idmap_domain => 'example.test' }
nfs::server::export { '/srv/share': ensure => 'mounted', clients => '192.0.2.0/24(rw,async,no_root_squash)' }
nfs::client::mount { '/mnt/home': server => '192.0.2.10', share => 'home' }
