from tests.compiler.conftest import _in_own_folder, python_file  # noqa: F401
