"""Writing a model for Marian and CTranslate2."""
