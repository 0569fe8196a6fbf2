from tests.documents import folder, word_models  # noqa: F401
