"""Groups the cameras' frames into captures."""
