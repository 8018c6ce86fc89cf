# Published twice a second, and whenever it changes.

string mode                            # ready, sorting, paused, stopped, fault or resetting.
string reason                          # Why it is paused, stopped or in fault.
string advice                          # What the operator should do.
bool can_take_item                     # A capture that is taken now will be sorted.
builtin_interfaces/Time newest_stamp   # Of the newest capture that this message takes into account.
string tool                            # As the changer reports it.
string[] bins
uint32[] bin_items                     # How many items each of them holds.
string[] full_bins
