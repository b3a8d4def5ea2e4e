# Write a saved policy (source=DIR) as ONNX, and check it in ONNX Runtime.
name: export
states: 10000
