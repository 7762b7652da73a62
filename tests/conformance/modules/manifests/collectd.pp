class { 'collectd': purge => true, recurse => true, purge_config => true, minimum_version => '5.12', manage_repo => false, fqdnlookup => false }
include collectd::plugin::cpu, collectd::plugin::load, collectd::plugin::memory
class { 'collectd::plugin::df': fstypes => ['tmpfs'], ignoreselected => true }
collectd::plugin::write_graphite::carbon { 'local': graphitehost => '127.0.0.1' }
