"""The conversion of a policy to the ONNX models that run on a CPU."""
