"""Finds the packages. pyproject.toml cannot, because the repository's root is itself the top one."""

from setuptools import find_packages, setup
from setuptools.command.build_py import build_py


class BuildWithoutThisFile(build_py):
    def find_package_modules(self, package: str, package_dir: str) -> list[tuple[str, str, str]]:
        modules = super().find_package_modules(package, package_dir)
        return [module for module in modules if module[:2] != ("sceneproof", "setup")]


if __name__ == "__main__":
    packages = [f"sceneproof.{name}" for name in find_packages()]
    setup(
        package_dir={"sceneproof": "."},
        packages=["sceneproof", *packages],
        package_data={"sceneproof": ["blender_manifest.toml"], **{name: ["**/*"] for name in packages}},
        exclude_package_data={"": ["*.pyc", "*~", "*.orig", "*.blend1"]},
        include_package_data=False,
        cmdclass={"build_py": BuildWithoutThisFile},
    )
