if defined('$v') { template('shop/hello.erb') } else { in_ruby() }
