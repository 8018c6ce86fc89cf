# A barcode in a record.

string text                      # A string field cannot hold a NUL, so that shows as U+2400.
uint8[] data                     # The exact text, in UTF-8.
string format                    # Empty for a code that was located and not read.
string view
int32[] polygon                  # x0, y0, x1, y1, ... in pixels of that view.
diagnostic_msgs/KeyValue[] gs1
