"""TextNB, which takes raw text."""
