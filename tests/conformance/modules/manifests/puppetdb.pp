class { 'puppetdb': database_password => 'made-up', manage_package_repo => false, postgres_version => '15', manage_firewall => true }
class { 'puppetdb::master::config': restart_puppet => false }
