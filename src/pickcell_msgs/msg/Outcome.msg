# What became of an item. Exactly one is published for each item, under the id of its first capture.

uint8 UNSET=0
uint8 PLACED=1
uint8 REJECTED=2
uint8 LEFT=3
uint8 FAULT=4

std_msgs/Header header          # When the outcome was published.
string capture_id
builtin_interfaces/Time stamp   # When the cameras took the capture.
uint8 outcome
string outcome_code             # Why it is not PLACED, as a stable word.
string bin                      # Empty unless PLACED or REJECTED.
string record                   # The item's line in records.jsonl.
string[] full_bins              # Empty these, and call empty_bin for each.
