include openldap::server
class { 'openldap::client': base => 'dc=example,dc=test', uri => ['ldap://127.0.0.1'] }
openldap::server::database { 'dc=example,dc=test': ensure => present, rootdn => 'cn=admin,dc=example,dc=test', rootpw => openldap_password('made-up') }
openldap::server::module { 'memberof': ensure => present }
openldap::server::access { '0 on dc=example,dc=test': what => 'attrs=userPassword', access => ['by self write', 'by anonymous auth', 'by * none'] }
