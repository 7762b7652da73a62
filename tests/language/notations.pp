# Limits and messages of versions, their ranges and URIs. A URI's message never shows it: it may hold a password.
warning(SemVer('1.2'))
# ---
warning(SemVer("1.2.3-${sprintf('%01100d', 0)}a"))
# ---
warning(SemVer('1.2.99999999999999999999'))
# ---
warning(SemVerRange('1 or 2'))
# ---
warning(SemVerRange(sprintf('%1100s', '1')))
# ---
warning(URI('https://ann:pass word@example.test'))
# ---
warning(URI("/${sprintf('%070000d', 0)}"))
# ---
warning(URI('https://ann:secret@example.test/a') + '//other.test/b')
