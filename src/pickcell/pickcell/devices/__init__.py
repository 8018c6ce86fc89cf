"""The interface of each kind of device, the table of their drivers, and the mock robot."""
