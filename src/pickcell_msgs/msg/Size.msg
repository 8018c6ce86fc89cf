# The fields are set when the status is OK or IRREGULAR. All are in the table frame, in metres and radians.

Answer answer
float64 x                      # The footprint's centre.
float64 y
float64 yaw                    # Of the length side, from +x.
geometry_msgs/Vector3 size     # Length, width and height.
geometry_msgs/Vector3 sigma    # Their standard deviations.
