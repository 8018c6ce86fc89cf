# How far an item has come. docs/architecture.md draws the transitions.

string REQUESTED="requested"     # It waits for its photos.
string INSPECTING="inspecting"
string STALE="stale"             # It is inspected for the record, and will not be moved.
string QUEUED="queued"           # It waits for the arm.
string PLANNING="planning"
string MOVING="moving"
string SET_DOWN="set_down"       # It lies in its bin, and the arm withdraws.
string DONE="done"

string id
string state
