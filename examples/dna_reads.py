"""Assign DNA reads to taxa by their 7-mers, in two ways, and test both.

The file is a CSV, perhaps compressed, of reference genes with the columns `sequence`
and `taxonomy`. Every fifth gene is held out, and a read is cut from its middle.

    python examples/dna_reads.py genes.csv.xz
"""

import argparse
import time

import pandas as pd
from sklearn.feature_extraction.text import HashingVectorizer

from fastnb import MultinomialNB, TextNB

READ_LENGTH = 250


def middle(gene):
    start = max(len(gene) - READ_LENGTH, 0) // 2
    return gene[start : start + READ_LENGTH]


def try_out(name, classify, reads, taxa):
    start = time.perf_counter()
    found = classify(reads)
    seconds = time.perf_counter() - start
    print(f"{name}: {(found == taxa).mean():.1%} right, in {seconds:.2f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("file", help="a CSV with the columns sequence and taxonomy")
    options = parser.parse_args()
    try:
        genes = pd.read_csv(options.file, usecols=["sequence", "taxonomy"])
    except (OSError, ValueError) as error:
        parser.error(f"cannot read {options.file}: {error}")
    held_out = genes[::5]
    known = genes.drop(held_out.index)
    reads, taxa = held_out.sequence.map(middle), held_out.taxonomy
    print(f"{len(reads):,} reads, {known.taxonomy.nunique():,} taxa")

    # Whole reads in, taxa out.
    model = TextNB(analyzer="char", ngram_range=(7, 7), alpha=0.001)
    model.fit(known.sequence, known.taxonomy)
    try_out("TextNB", model.predict, reads, taxa)

    # The features that QIIME 2 uses. Hashing them takes most of the time.
    hasher = HashingVectorizer(
        analyzer="char", ngram_range=(7, 7), n_features=8192, alternate_sign=False
    )
    hashed = MultinomialNB(alpha=0.001, fit_prior=False)
    hashed.fit(hasher.transform(known.sequence), known.taxonomy)
    try_out("Hashed", lambda r: hashed.predict(hasher.transform(r)), reads, taxa)

    # The best few taxa of each read take no memory for all the others.
    best, probabilities = model.predict_top(reads, 3)
    print(f"The first read is from {taxa.iloc[0]}. The likeliest taxa:")
    for taxon, probability in zip(best[0], probabilities[0], strict=True):
        print(f"{probability:8.1%} {taxon}")


if __name__ == "__main__":
    main()
