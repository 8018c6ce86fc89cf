# Published twice a second by each active node.

string node
string instance   # New each time the node is activated.
string[] heard    # The instances whose heartbeats reach it.
