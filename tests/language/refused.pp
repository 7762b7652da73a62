type Point = Object[{attributes => {x => Integer}}]
warning(Point)
# ---
type Point = {attributes => {x => Integer}}
# ---
type Runtime[ruby, 'Point'] = Point
# ---
warning(Callable[1] < Callable[2])
# ---
warning(Timestamp('9999-12-31'))
# ---
warning('a' =~ /(?~a)/)
# ---
warning(floor(1e30))
