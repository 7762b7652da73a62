warning(SemVer('1.2.3'))
# ---
warning(URI('https://example.org'))
# ---
type Point = Object[{attributes => {x => Integer}}]
warning(Point)
# ---
type Point = {attributes => {x => Integer}}
# ---
warning('1' =~ Init[Integer])
# ---
warning(Error('a') =~ Error['kind'])
# ---
warning(Timestamp('9999-12-31'))
# ---
warning('a' =~ /(?~a)/)
# ---
warning(floor(1e30))
