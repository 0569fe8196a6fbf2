"""Runs Granite and Llama models on the processor, where onnxruntime is much faster than llama.cpp."""
