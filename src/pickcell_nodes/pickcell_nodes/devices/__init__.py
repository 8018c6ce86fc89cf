"""The drivers of the arm and the gripper. Their blocking calls need a node that spins in another thread."""
