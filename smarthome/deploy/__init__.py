"""A saved policy in Python and in ONNX."""
