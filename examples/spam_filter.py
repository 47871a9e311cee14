"""Train a spam filter on a tab-separated file, test it, and try it on new messages.

Each line of the file is a label, a tab and a message, in UTF-8, as in the SMS Spam
Collection of Almeida and Gómez Hidalgo. A name that ends in .gz is decompressed.

    python examples/spam_filter.py messages.tsv "Claim your free prize now"
"""

import argparse
import gzip
from pathlib import Path

from fastnb import TextNB


def read_messages(path):
    """Return the labels and the messages."""
    labels, messages = [], []
    opener = gzip.open if path.suffix == ".gz" else open
    with opener(path, "rt", encoding="utf-8-sig") as lines:
        for number, line in enumerate(lines, 1):
            label, tab, message = line.partition("\t")
            if tab:
                labels.append(label)
                messages.append(message)
            elif line.strip():
                raise ValueError(f"line {number} has no tab after its label")
    if len(labels) < 2:
        raise ValueError("it needs at least two messages")
    return labels, messages


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("file", type=Path, help="lines of: label, tab, message")
    parser.add_argument("messages", nargs="*", help="messages to classify")
    options = parser.parse_args()
    try:
        labels, messages = read_messages(options.file)
    except (OSError, ValueError) as error:
        parser.error(f"cannot read {options.file}: {error}")

    test_messages, test_labels = messages[::5], labels[::5]
    del messages[::5], labels[::5]
    model = TextNB().fit(messages, labels)
    accuracy = model.score(test_messages, test_labels)
    print(f"Accuracy on {len(test_labels):,} held-out messages: {accuracy:.1%}")

    model.partial_fit(test_messages, test_labels)
    for message in options.messages:
        label = model.predict_one(message)
        print(f"{label} ({model.predict_proba_one(message)[label]:.1%}): {message}")


if __name__ == "__main__":
    main()
