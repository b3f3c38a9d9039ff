"""One-shot architecture search. See docs/search.md."""
