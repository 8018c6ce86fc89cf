# The answer of a stage that has no message of its own.

Answer answer
diagnostic_msgs/KeyValue[] values
