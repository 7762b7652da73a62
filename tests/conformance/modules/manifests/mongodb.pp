class { 'mongodb::globals': manage_package_repo => false, version => '7.0.14' }
-> class { 'mongodb::server': port => 27018, auth => true }
-> class { 'mongodb::client': }
mongodb::db { 'shop': user => 'shop', password => 'made-up' }
