define shop::item (Shop::Tree $parts = [], String $label = "item ${name}") {
  notify { "${title} [${module_name}] [${caller_module_name}]": message => [$label, $parts] }
}
