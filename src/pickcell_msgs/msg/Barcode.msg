bool read          # False for a code that was located and not read.
uint8[] text       # UTF-8. A code may hold a NUL, which a string field cannot.
string format
string view
bool gs1           # The text is made of GS1 fields, parted by the byte 29.
float64[] polygon  # x0, y0, x1, y1, ... in pixels of that view.
