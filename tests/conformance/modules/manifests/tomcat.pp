tomcat::install { '/opt/tomcat': source_url => 'http://127.0.0.1:8000/apache-tomcat-9.0.80.tar.gz' }
tomcat::instance { 'shop': catalina_home => '/opt/tomcat', catalina_base => '/opt/tomcat/shop' }
tomcat::config::server::connector { 'shop-http':
  catalina_base         => '/opt/tomcat/shop',
  port                  => '8081',
  protocol              => 'HTTP/1.1',
  additional_attributes => { 'redirectPort' => '8443' },
}
tomcat::setenv::entry { 'JAVA_OPTS': config_file => '/opt/tomcat/shop/bin/setenv.sh', value => '-Xmx512m' }
tomcat::war { 'shop.war': catalina_base => '/opt/tomcat/shop', war_source => 'http://127.0.0.1:8000/shop.war' }
