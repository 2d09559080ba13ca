"""Writing a model for Marian, CTranslate2 and ONNX."""
