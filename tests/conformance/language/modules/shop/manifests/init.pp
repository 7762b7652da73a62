class shop (Shop::Port $port, $owner = $shop::params::owner) inherits shop::params {
  class nested { notify { "nested in ${module_name}": } }
  notify { "shop ${port} ${owner} ${title} ${name} [${module_name}] [${caller_module_name}]": }
}
