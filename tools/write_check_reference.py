"""Writes docs/checks.md from the checks' declarations and the built-in profiles."""

from pathlib import Path

from sceneproof.pipeline.checking.rules import check_reference

if __name__ == "__main__":
    page = Path(__file__).resolve().parents[1] / "docs" / "checks.md"
    page.write_text(check_reference(), encoding="utf-8", newline="\n")
