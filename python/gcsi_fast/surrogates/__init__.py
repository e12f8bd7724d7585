"""Fast stand-ins for the simulator, stored and run as ONNX graphs."""
