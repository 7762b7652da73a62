class shop::deep::beside { notify { 'found in the file above': } }
