"""The interface of each kind of device, and the mocks."""
