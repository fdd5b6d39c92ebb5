"""Recognisers of earlier formats: their migrations, and the parts that only they need."""

from adahmm.events.formats import format1, format1_parts, format2  # noqa: F401  (Each registers.)
