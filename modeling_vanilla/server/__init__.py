"""LibreTranslate's API and a front page, over any number of translators."""
