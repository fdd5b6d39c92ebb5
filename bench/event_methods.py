"""The default method beside the paper's. It rewrites its table in docs/events-accuracy.md."""

import argparse
from pathlib import Path

from pages import replace_section
from test_accuracy_events import AMOUNTS, measure_method

PAGE = Path(__file__).resolve().parents[1] / "docs" / "events-accuracy.md"
METHODS = ("auto", "adapted", "supervised")
CASES = {
    "`hapt`, with 10 validation recordings": ("hapt", True),
    "`hapt` with a background, and validation": ("background", True),
    "`ami_topics`, with 15 validation meetings": ("ami_topics", True),
    "Joined digits, no validation": ("digits", False),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="see docs/corpora.md")
    data = parser.parse_args().data
    rows = [
        f"| Corpus | Events a class | {' | '.join(f'`{m}`' for m in METHODS)} |",
        "|---" * 5 + "|",
    ]
    for title, (corpus, is_validated) in CASES.items():
        for amount in AMOUNTS:
            methods = METHODS[:2] if corpus == "background" else METHODS
            results = [measure_method(data, corpus, m, is_validated, amount) for m in methods]
            cells = " | ".join(f"{errors:.1f} ({accuracy:.1f})" for errors, accuracy in results)
            cells += " |" * (len(METHODS) - len(methods))
            rows.append(f"| {title if amount == AMOUNTS[0] else ''} | {amount} | {cells} |")
            print(rows[-1], flush=True)
    page = replace_section(PAGE.read_text(encoding="utf-8"), "methods", "\n".join(rows))
    PAGE.write_text(page, encoding="utf-8")
