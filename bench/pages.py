"""The generated sections of the manual's pages."""

import re


def replace_section(page, name, text):
    """`page` with `text` between `<!-- name -->` and `<!-- /name -->`."""
    start, end = f"<!-- {name} -->", f"<!-- /{name} -->"
    page, count = re.subn(f"{start}.*?{end}", lambda _: f"{start}\n{text}\n{end}", page, flags=re.S)
    if count != 1:
        raise SystemExit(f"the page must have one {start} ... {end} section, not {count}")
    return page
