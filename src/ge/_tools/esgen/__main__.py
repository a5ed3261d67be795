"""`python -m ge._tools.esgen` writes anyge's own generated sources."""

from ge._tools.esgen.built_in import PACKAGE, built_in_files

if __name__ == "__main__":
    for name, text in built_in_files().items():
        (PACKAGE / name).write_text(text, encoding="utf-8")
