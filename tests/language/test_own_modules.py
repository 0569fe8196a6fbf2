from autograms_sheet.language.python.objects import Objects


def test_a_library_installed_beside_the_authors_files_is_not_theirs(tmp_path):
    for name in ("yaml/__init__.py", "yaml/loader.py", "helpers.py", "PyYAML-6.dist-info/RECORD"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "PyYAML-6.dist-info/RECORD").write_text(
        "yaml/__init__.py,,\nyaml/loader.py,,\n", encoding="utf-8"
    )
    is_own = Objects(()).is_own_module
    assert not is_own("yaml.loader", str(tmp_path / "yaml" / "loader.py"))
    assert is_own("helpers", str(tmp_path / "helpers.py"))
    assert Objects(["yaml"]).is_own_module("yaml.loader", str(tmp_path / "yaml" / "loader.py"))
