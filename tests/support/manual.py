import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def code_block(page, holding):
    """The one fenced block of a page of the manual that holds this text."""
    blocks = re.findall(r"^```\w*\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    (block,) = (block for block in blocks if holding in block)
    return block
