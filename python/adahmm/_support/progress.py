"""Progress bars."""

from typing import Any

from tqdm.auto import tqdm


def progress(verbose: bool | None, total: float | None, description: str, **options: Any) -> tqdm:
    """A bar to use in a `with` block.

    With `verbose=None` it appears once the work has taken a second, in a terminal or a notebook.
    """
    return tqdm(
        total=total,
        desc=description,
        disable=None if verbose is None else not verbose,
        delay=1 if verbose is None else 0,
        leave=bool(verbose),
        **options,
    )
