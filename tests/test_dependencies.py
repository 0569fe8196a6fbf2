"""pyproject.toml declares what the source imports, and nothing else."""

import ast
import sys
import tomllib
from importlib.metadata import distribution, distributions, packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
EXTRAS = {name: lines for name, lines in PROJECT["optional-dependencies"].items() if name != "dev"}
DECLARED = {
    canonicalize_name(requirement.name): requirement
    for lines in (PROJECT["dependencies"], *EXTRAS.values())
    for requirement in map(Requirement, lines)
}
# SQLAlchemy imports its driver by the name in the store's address. Of dateparser, only the data is read.
# markdown-it-py imports linkify-it-py, and zoneinfo reads tzdata where the system has no zones.
LOADED_BY_NAME = {"psycopg", "dateparser", "linkify-it-py", "tzdata"}
# pydantic-monty holds no code: it installs a client and a runtime that match.
INSTALLED_THROUGH = {"pydantic-monty-client": "pydantic-monty"}
# compression is standard from Python 3.14.
STANDARD = {*sys.stdlib_module_names, "compression"}


def imported_modules():
    modules = set()
    for path in (ROOT / "autograms_sheet").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                modules.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module)
    return {module.partition(".")[0] for module in modules} - {*STANDARD, "autograms_sheet"}


def test_the_declared_packages_are_the_imported_ones():
    providers = packages_distributions()
    imported = {
        canonicalize_name(name) for module in imported_modules() for name in providers.get(module, [module])
    }
    assert {INSTALLED_THROUGH.get(name, name) for name in imported} | LOADED_BY_NAME == set(DECLARED)


@pytest.mark.parametrize("name", DECLARED)
def test_an_unstable_package_stops_below_its_next_release(name):
    if DECLARED[name].marker and name not in map(canonicalize_name, (each.name for each in distributions())):
        pytest.skip("It is not for this system")
    installed = distribution(name)
    version = Version(installed.version)
    stages = [
        line for line in installed.metadata.get_all("Classifier", []) if line.startswith("Development Status")
    ]
    is_unstable = version.major == 0 or any(stage.endswith(("Alpha", "Beta")) for stage in stages)
    allowed = DECLARED[name].specifier
    assert version in allowed
    assert not (is_unstable and f"{version.major}.{version.minor + 1}" in allowed)


@pytest.mark.parametrize(
    ("darwin", "machine", "python", "expected"),
    [
        (21, "x86_64", "3.11", {"onnx"}),
        (21, "arm64", "3.14", {"onnx"}),
        (22, "x86_64", "3.13", {"onnx", "onnxruntime", "xllamacpp"}),
        (22, "arm64", "3.14", {"onnx", "xllamacpp"}),
        (24, "x86_64", "3.14", {"onnx", "xllamacpp"}),
        (25, "arm64", "3.14", {"onnx", "onnxruntime", "xllamacpp"}),
        (25, "arm64", "3.15", {"onnx", "xllamacpp"}),
    ],
)
def test_a_mac_asks_only_for_what_is_built_for_it(darwin, machine, python, expected):
    """`.ci/wheels` cannot see this, as uv leaves the system's version blank."""
    mac = {
        "sys_platform": "darwin",
        "platform_machine": machine,
        "platform_version": f"Darwin Kernel Version {darwin}.6.0: Mon Jun 24 00:56:10 PDT 2024",
        "python_version": python,
    }
    asked = {
        each.name
        for each in map(Requirement, PROJECT["dependencies"])
        if not each.marker or each.marker.evaluate(mac)
    }
    assert asked & {"onnx", "onnxruntime", "xllamacpp"} == expected


@pytest.mark.parametrize("extra", EXTRAS)
def test_the_manual_says_how_to_install_each_extra(extra):
    pages = (path.read_text(encoding="utf-8") for path in (ROOT / "docs").glob("*.md"))
    assert any(f'pip install ".[{extra}]"' in page for page in pages)
