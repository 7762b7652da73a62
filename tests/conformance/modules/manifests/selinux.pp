class { 'selinux': mode => 'permissive', type => 'targeted' }
selinux::boolean { 'httpd_can_network_connect': }
selinux::port { 'shop': seltype => 'http_port_t', protocol => 'tcp', port => 8081 }
selinux::fcontext { '/srv/shop(/.*)?': seltype => 'httpd_sys_content_t' }
