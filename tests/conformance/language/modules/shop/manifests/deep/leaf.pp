class shop::deep::leaf { notify { "leaf called from [${caller_module_name}]": } }
