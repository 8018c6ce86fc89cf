"""The cell in Gazebo. Only this package knows the truth about a parcel, and nothing imports it."""
