"""The examples in docs/debugging.md print what the page says."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "debugging.md"


def test_examples(tmp_path, capsys):
    examples = re.findall(r"```python\n(.*?)```\n(?:```text\n(.*?)```)?", PAGE.read_text(encoding="utf-8"), re.S)
    assert examples
    names = {}
    for number, (source, printed) in enumerate(examples):
        path = tmp_path / f"{number}.py"
        path.write_text(source, encoding="utf-8")
        exec(compile(source, path, "exec"), names)
        assert capsys.readouterr().out.replace(str(path), "example.py") == printed
