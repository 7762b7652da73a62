class other { include shop::deep::leaf shop::item { "other": } }
