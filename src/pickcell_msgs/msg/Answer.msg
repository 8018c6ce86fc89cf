# Heads every stage's one answer to a capture, whether the stage succeeded or not.

uint8 UNSET=0         # Never a success: a receiver treats it as UNRELIABLE.
uint8 OK=1
uint8 IRREGULAR=2
uint8 EMPTY=3
uint8 SEVERAL=4
uint8 OUT_OF_VIEW=5
uint8 OUT_OF_RANGE=6
uint8 UNRELIABLE=7
uint8 BAD_INPUT=8

string capture_id
builtin_interfaces/Time stamp   # When the cameras took the capture.
uint8 status
string reason                   # Why the status is not OK.
string reason_code              # The same as a stable word, such as hand_in_zone.
float64 elapsed                 # Seconds that the stage took.
string[] hashes                 # NAME=HASH for the rig and each model that this stage or an earlier one works with.
